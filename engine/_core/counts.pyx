"""Sinks that follow a reduce: one tells where each key's pairs start and end, and one drops the low counts."""
cimport cython
from libc.stdint cimport int64_t, uint8_t

from .kernels cimport Key, mr_equal
from .memory cimport free_buffer
from .sink cimport Sink, add_pair, key_at, value_at
from .values cimport append_padded, int_at, is_int


cdef class KeyWatcher(Sink):
    def __dealloc__(self):
        free_buffer(&self.kept)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            key = key_at(self, i)
            if key.size != self.key.size or not mr_equal(key.data, self.key.data, key.size):
                if self.key.size:
                    self.end_key()
                self.kept.size = 0
                append_padded(&self.kept, key.data, key.size + key.spelling_size)
                self.key = Key(self.kept.data, key.size, self.kept.data + key.size, key.spelling_size)
                self.start_key()
            self.add_value(value_at(self, i))
        return 0

    cdef int start_key(self) except -1 nogil:
        return 0

    cdef int add_value(self, const uint8_t* value) except -1 nogil:
        return 0

    cdef int end_key(self) except -1 nogil:
        return 0

    def close(self):
        self.flush()
        if self.key.size:
            self.end_key()
        self.key.size = 0

    def discard(self):
        Sink.discard(self)
        self.key.size = 0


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
