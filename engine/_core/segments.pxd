# Streams of segments (csrc/segment.h): how runs, merges and folds are read and written.
from libc.stdint cimport int64_t

from .kernels cimport Entry, Segment
from .memory cimport Buffer
from .meter cimport Meter


cdef class Segments:
    # One thread reads a stream, once.
    cdef Segment segment  # the current one; its bytes are borrowed, have slack, and last until the next call
    cdef readonly Meter meter

    cdef int advance(self) except -1 nogil  # 0 at the end, and ever after


cdef struct Cursor:
    # Reads one slice of a run. It owns `buffer` and `file`, which close_cursor() frees.
    Segment segment
    const Entry* entry  # in a sort buffer; NULL for a file
    const Entry* last
    int file
    const char* path    # borrowed, for error messages
    int64_t position    # of the next read; -1 for a pipe
    int64_t end
    Buffer buffer
    size_t at           # in the buffer
    size_t read_size


# The slice must outlive the cursor. It is (SortBuffer, first, end) in entries, (path as bytes, start, end) in bytes,
# or (descriptor of a pipe, 0, 0).
cdef int open_cursor(Cursor* cursor, tuple piece, size_t read_size) except -1
cdef int advance_cursor(Cursor* cursor) except -1 nogil  # 0 at the end
cdef void close_cursor(Cursor* cursor) noexcept nogil


cdef inline int64_t cursor_offset(const Cursor* cursor) noexcept nogil:
    # In a file, of the segment that comes next.
    return cursor.position - <int64_t>(cursor.buffer.size - cursor.at)
