# A quicker way to what a `sort_values` function gives. It serves one thread, which holds the GIL.
from libc.stdint cimport uint8_t

from engine._core.base.memory cimport Buffer


cdef class ValueRanking:
    # Appends the function's result, encoded as a value. Returns false if the function itself has to be called.
    cdef bint put_rank(self, Buffer* out, const uint8_t* value) except -1
