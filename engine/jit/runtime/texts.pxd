# What the operations on sequences need of texts. Results are views of their arguments, or lie in the frame's arena.
from libc.stdint cimport int64_t

from .tagged cimport Frame, Value


cdef int64_t find_text(Value text, Value needle, size_t start) noexcept  # Positions count bytes. -1 if it is not there.
cdef size_t count_characters(Value text) noexcept
cdef Value characters_between(Value text, size_t start, size_t stop) noexcept  # start <= stop <= their count.
cdef Value join_texts(Frame* frame, Value separator, const Value* texts, size_t count) noexcept
