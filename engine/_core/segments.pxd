# Streams of segments (csrc/segment.h): how runs, merges and folds are read and written.
from libc.stdint cimport int64_t, uint8_t

from .kernels cimport MR_MAX_HEADER, Entry, Segment, mr_likely, mr_prefetch, mr_read_segment
from .memory cimport Buffer
from .meter cimport Meter


cdef enum:
    KEPT_KEY = 252
    LOOKAHEAD = 16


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
    size_t reach        # how much of each segment to prefetch
    int file
    const char* path    # borrowed, for error messages
    int64_t position    # of the next read; -1 for a pipe
    int64_t end
    Buffer buffer
    size_t at           # in the buffer
    size_t read_size
    const uint8_t* previous  # the key before, or at least its first KEPT_KEY bytes; it has slack
    size_t previous_size     # 0 at the first segment
    uint8_t[KEPT_KEY + 8] kept


# The slice must outlive the cursor. It is (SortBuffer, first, end) in entries, (path as bytes, start, end) in bytes,
# or (descriptor of a pipe, 0, 0).
cdef int open_cursor(Cursor* cursor, tuple piece, size_t read_size) except -1
cdef int read_on(Cursor* cursor) except -1 nogil  # advance_cursor() where the buffer runs short
cdef void close_cursor(Cursor* cursor) noexcept nogil


cdef inline int advance_cursor(Cursor* cursor) except -1 nogil:
    # Returns 0 at the end.
    cdef size_t end
    cursor.previous, cursor.previous_size = cursor.segment.key.data, cursor.segment.key.size
    if cursor.file < 0:
        if cursor.entry == cursor.last:
            return 0
        if cursor.last - cursor.entry > LOOKAHEAD:
            mr_prefetch(cursor.entry[LOOKAHEAD].segment)
            mr_prefetch(cursor.entry[LOOKAHEAD].segment + cursor.reach // 2)
            mr_prefetch(cursor.entry[LOOKAHEAD].segment + cursor.reach)
        mr_read_segment(cursor.entry.segment, &cursor.segment)
        cursor.entry += 1
        return 1
    if mr_likely(cursor.buffer.size - cursor.at >= MR_MAX_HEADER):
        end = mr_read_segment(cursor.buffer.data + cursor.at, &cursor.segment) - cursor.buffer.data
        if mr_likely(end <= cursor.buffer.size):
            cursor.at = end
            return 1
    return read_on(cursor)


cdef inline int64_t cursor_offset(const Cursor* cursor) noexcept nogil:
    # In a file, of the segment that comes next.
    return cursor.position - <int64_t>(cursor.buffer.size - cursor.at)
