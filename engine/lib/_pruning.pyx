"""A sink that follows a reduce and drops the low counts."""
cimport cython
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport Key
from engine._core.codec.values cimport int_at, is_int
from engine._core.sinks.sink cimport Sink, add_pair, key_at, value_at


@cython.final
cdef class Pruner(Sink):
    """Drops the pairs whose value is a 64-bit integer below `least`."""

    cdef Sink out
    cdef int64_t least

    def __init__(self, meter, Sink out not None, int64_t least):
        self.out = out
        self.least = least

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* value
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            value = value_at(self, i)
            if not is_int(value[0]) or int_at(value) >= self.least:
                key = key_at(self, i)
                add_pair(self.out, &key, value, self.pairs[i].value_size)
        return 0
