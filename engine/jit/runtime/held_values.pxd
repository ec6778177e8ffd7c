# The encoded values of keys, kept so that the interpreter can read a key again after compiled code has given it up.
# A HeldValues owns its buffer and its scratch file, and serves one thread.
cimport cython
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.memory cimport Buffer
from engine._core.shuffle.groups cimport Groups


@cython.final
cdef class HeldValues:
    cdef Buffer buffer
    cdef size_t limit   # Of one key's bytes in the buffer. A key with more lies in the file, which is mapped.
    cdef object folder, file
    cdef size_t start   # Of the latest key's values in the buffer.
    cdef size_t file_size
    cdef uint8_t* mapped
    cdef size_t released

    cdef uint64_t take(self, Groups groups) except? 0  # Appends the current key's values, and returns their number.
    cdef void passed(self, const uint8_t* position) noexcept nogil  # Frees mapped pages before it. They stay readable.
    cdef int clear(self) except -1

    cdef int add(self, const uint8_t* values, size_t size) except -1
    cdef int move_to_file(self, const uint8_t* values, size_t size) except -1
