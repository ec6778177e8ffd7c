# Streams of segments (csrc/segment.h): how runs, merges and folds are read and written.
#
# In a file, a pipe or an arena, a byte before each segment tells how many chunks its key shares with the key before,
# up to MOST_SHARED bytes and never the last chunk of either. Those are left out, unless the key and its spelling take
# over LONGEST_CUT bytes. A writer may always claim to share nothing, but its stream can then not be merged.
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport (
    MR_MAX_HEADER, Key, Segment, mr_copy, mr_likely, mr_prefetch, mr_read_segment, mr_segment_bound, mr_write_segment,
)
from engine._core.base.memory cimport Buffer, reserve
from engine._core.base.meter cimport Meter


cdef enum:
    CHUNK = 5
    MOST_SHARED = 250
    LONGEST_CUT = 1024


cdef class Segments:
    # One thread reads a stream, once.
    cdef Segment segment  # the current one; its bytes are borrowed, have slack, and last until the next call
    cdef readonly Meter meter

    cdef int advance(self) except -1 nogil  # 0 at the end, and ever after


cdef struct Cursor:
    # Reads one slice of a run. It owns `file`, and with a file `buffer`, which close_cursor() frees.
    Segment segment
    size_t chunks       # that its key shares with the key before
    size_t at           # in the buffer
    Buffer buffer
    uint8_t[LONGEST_CUT + 64] key
    int file            # -1 if the buffer is the slice itself
    const char* path    # borrowed, for error messages
    int64_t position    # of the next read; -1 for a pipe
    int64_t end
    size_t read_size


# A slice is (source, start, end, low), and must outlive the cursor. The source is a path as bytes, a memoryview of an
# arena, or the descriptor of a pipe. `low` lies after the key before the slice, and not after its first.
cdef int open_cursor(Cursor* cursor, tuple piece, size_t read_size) except -1
cdef int read_on(Cursor* cursor) except -1 nogil  # makes the buffer hold the next segment; 0 at the end
cdef void close_cursor(Cursor* cursor) noexcept nogil


cdef inline int advance_cursor(Cursor* cursor) except -1 nogil:
    # Returns 0 at the end.
    cdef Segment* segment = &cursor.segment
    cdef const uint8_t* start = cursor.buffer.data + cursor.at
    cdef const uint8_t* end = NULL
    if mr_likely(cursor.buffer.size - cursor.at > MR_MAX_HEADER):
        end = mr_read_segment(start + 1, segment)
    if not mr_likely(end != NULL and end <= cursor.buffer.data + cursor.buffer.size):
        if not read_on(cursor):
            return 0
        start = cursor.buffer.data + cursor.at
        end = mr_read_segment(start + 1, segment)
    mr_prefetch(end)  # the processor cannot follow so many runs by itself
    mr_prefetch(end + 64)
    mr_prefetch(end + 128)
    cursor.at = end - cursor.buffer.data
    cdef size_t shared = CHUNK * start[0], size = segment.key.size, spelling_size = segment.key.spelling_size
    cursor.chunks = start[0]
    if mr_likely(shared + size + spelling_size <= LONGEST_CUT):
        mr_copy(cursor.key + shared, segment.key.data, size + spelling_size)
        segment.key.data, segment.key.size = &cursor.key[0], shared + size
        segment.key.spelling = &cursor.key[shared + size]
    else:
        mr_copy(cursor.key, segment.key.data, min(size, <size_t>MOST_SHARED))
    return 1


cdef inline int64_t cursor_offset(const Cursor* cursor) noexcept nogil:
    # Of the segment that comes next.
    return cursor.position - <int64_t>(cursor.buffer.size - cursor.at)


cdef inline Key stored_key(Key key, size_t chunks) noexcept nogil:
    cdef size_t cut = CHUNK * chunks if mr_likely(key.size + key.spelling_size <= LONGEST_CUT) else 0
    key.data += cut
    key.size -= cut
    return key


cdef inline int put_segment(Buffer* out, const Segment* whole, size_t chunks) except -1 nogil:
    cdef Segment segment = whole[0]
    segment.key = stored_key(whole.key, chunks)
    cdef uint8_t* start = reserve(out, 1 + mr_segment_bound(whole))
    start[0] = chunks
    out.size += mr_write_segment(start + 1, &segment, NULL, 0) - start
    return 0
