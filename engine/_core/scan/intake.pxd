# Where every reader gets its bytes. It owns no native memory and serves one thread.
cimport cython
from libc.stdint cimport int64_t, uint64_t

from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter


cdef struct Stamp:
    # These are the first four fields of a local file's Version. Whatever happens to the file changes at least one.
    uint64_t inode, size, modified, touched


cdef Stamp stamp_of(version) except *
cdef bint has_stamp(int descriptor, const Stamp* stamp) noexcept nogil  # It is false too if the system call fails.


@cython.final
cdef class OpenFile:
    # A stream's `raw.open_file`, if it has one, says that its bytes are this file's first `length`, for as long as
    # the file has `stamp`.
    cdef public int descriptor  # It is borrowed, and -1 once the file is closed.
    cdef int64_t length
    cdef Stamp stamp


@cython.final
cdef class Intake:
    # Reads a `readinto` stream from where it is; nothing else may use the stream afterwards. A plain file is read
    # without the GIL, for which many threads would otherwise queue.
    cdef Meter meter
    cdef object stream
    cdef OpenFile file  # It is None if the bytes have to come through `stream`.
    cdef int64_t position  # The next read starts here in `file`.
    cdef bint takes_signals  # This is the main thread, which has to run Python's signal handlers.

    # Both append up to `max_size` bytes and return how many, which is 0 at the end.
    cdef Py_ssize_t read(self, Buffer* buffer, size_t max_size) except -1 nogil


cdef Py_ssize_t read_stream(stream, Buffer* buffer, size_t max_size) except -1
