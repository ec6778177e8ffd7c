# The base of sinks that take a reduce task's sorted pairs and act on each key. It owns `kept`, and serves one thread.
from libc.stdint cimport uint8_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer
from engine._core.sinks.sink cimport Sink


cdef class KeyWatcher(Sink):
    # It holds from start_key() through end_key(), and points into `kept`. Before the first key its size is 0.
    cdef Key key
    cdef Buffer kept

    cdef int start_key(self) except -1 nogil
    cdef int add_value(self, const uint8_t* value) except -1 nogil  # The value is borrowed for the call.
    cdef int end_key(self) except -1 nogil
