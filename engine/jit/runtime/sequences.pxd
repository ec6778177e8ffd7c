# What the operations on dicts and sets need of all containers. Results lie in the frame's arena.
from .tagged cimport Frame, Value


cdef Value as_list(Frame* frame, Value source, Value in_any_order) noexcept  # Only for reading: it may be the source.
cdef Value length(Frame* frame, Value source, Value _) noexcept
