# Where every reader gets its bytes. It owns no native memory and serves one thread.
cimport cython
from libc.stdint cimport int64_t, uint64_t

from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter


cdef struct Stamp:
    # The first four fields of a local file's Version. Whatever happens to the file changes at least one.
    uint64_t inode, size, modified, touched


cdef Stamp stamp_of(version) except *
cdef bint has_stamp(int descriptor, const Stamp* stamp) noexcept nogil  # false too if the system call fails


@cython.final
cdef class OpenFile:
    # A stream's `raw.open_file`, if it has one, says that its bytes are this file's first `length`, for as long as
    # the file has `stamp`.
    cdef public int descriptor  # borrowed; -1 once it is closed
    cdef int64_t length
    cdef Stamp stamp


@cython.final
cdef class Intake:
    # Reads a `readinto` stream from where it is; nothing else may use the stream afterwards. A plain file is read
    # without the GIL, for which many threads would otherwise queue.
    cdef Meter meter
    cdef object stream
    cdef OpenFile file       # or None
    cdef int64_t position    # in the file
    cdef bint takes_signals

    cdef Py_ssize_t read(self, Buffer* buffer, size_t most) except -1 nogil  # appends; returns 0 at the end


cdef Py_ssize_t read_stream(stream, Buffer* buffer, size_t most) except -1  # likewise, by `readinto` alone
