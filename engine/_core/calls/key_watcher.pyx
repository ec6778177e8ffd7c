"""A sink that follows a reduce and tells where each key's pairs start and end."""
from libc.stdint cimport uint8_t

from engine._core.base.kernels cimport Key, mr_equal
from engine._core.base.memory cimport free_buffer
from engine._core.codec.values cimport append_padded
from engine._core.sinks.sink cimport Sink, key_at, value_at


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
