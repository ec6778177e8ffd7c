# The records that a compiled mapper is given, in each of the forms that readers have. A Source only borrows them.
from libc.stdint cimport int64_t

from engine._core.base.kernels cimport Key
from engine._core.sinks.cells cimport Block
from engine._core.sinks.columns cimport Columns
from engine._core.sinks.sink cimport Records, Sink

from .tagged cimport Frame, Value


cdef class Source:
    cdef size_t count

    # Gives the record as compiled code takes it, in the frame's arena. False if only the interpreter can have it.
    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept
    cdef tuple objects(self, size_t index)  # Gives it as the interpreter takes it.
    cdef tuple sample(self, size_t index)  # Objects of its types, to compile for.
    cdef int interpret(self, size_t index, Sink interpreter) except -1
    cdef int64_t offset(self, size_t index) noexcept  # In its file; -1 if that is not known.


cdef Value load_key(Frame* frame, const Key* stored) noexcept  # A text is a view of it.
cdef Source of_lines(const Records* records)
cdef Source of_rows(const Block* block, bint is_text)
cdef Source of_columns(const Columns* rows)
cdef Source of_batch(Sink sink)  # Its pending pairs.
cdef Source of_objects(object key, object value, int64_t offset)
