# Streams of segments (csrc/segment.h): how runs, merges and folds are read and written.
#
# In a file, a pipe or an arena, a byte before each segment tells how many *chunks* its key shares with the key before,
# up to MAX_SHARED_BYTES and never the last chunk of either. Those are left out, unless the key and its spelling take
# over MAX_CUT_BYTES. A writer may always claim to share nothing, but its stream can then not be merged.
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport (
    MR_MAX_HEADER, Key, Segment, mr_compare, mr_copy, mr_likely, mr_prefetch, mr_read_segment, mr_segment_bound,
    mr_write_segment,
)
from engine._core.base.memory cimport Buffer, reserve
from engine._core.base.meter cimport Meter


cdef enum:
    CHUNK = 5  # A chunk is as many bytes of a key as fit in one of the merge's codes.
    MAX_SHARED_BYTES = 250
    MAX_CUT_BYTES = 1024  # This also limits the keys of a run's index, and the bounds of key ranges.


cdef class Segments:
    # One thread reads a stream, once.
    cdef Segment segment  # This is the current one. Its bytes are borrowed, have slack, and last until the next call.
    cdef readonly Meter meter

    cdef int advance(self) except -1 nogil  # It returns 0 at the end, and ever after.


cdef struct Cursor:
    # A cursor reads one slice of a run. It owns `file`, and with a file `buffer`, which close_cursor() frees.
    Segment segment
    size_t chunks  # The segment's key shares this many with the key before.
    size_t at  # The next segment starts here in `buffer`.
    Buffer buffer
    # The key and spelling are put together here. Of a longer key it keeps only the start.
    uint8_t[MAX_CUT_BYTES + 64] key
    int file  # It is -1 if `buffer` is the slice itself.
    const char* path  # It is borrowed, and serves only for error messages.
    int64_t position  # The next read starts here in the file. For a pipe it is -1.
    int64_t end
    size_t read_size


# A slice is (source, start, end, low), and must outlive the cursor. The source is a path as bytes, a memoryview of an
# arena, or the descriptor of a pipe. `low` lies after the key before the slice, and not after its first.
cdef int open_cursor(Cursor* cursor, tuple run_slice, size_t read_size) except -1
cdef int read_on(Cursor* cursor) except -1 nogil  # It makes the buffer hold the next segment, or returns 0 at the end.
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
    mr_prefetch(end)  # The processor cannot follow so many runs by itself.
    mr_prefetch(end + 64)
    mr_prefetch(end + 128)
    cursor.at = end - cursor.buffer.data
    cdef size_t shared = CHUNK * start[0], size = segment.key.size, spelling_size = segment.key.spelling_size
    cursor.chunks = start[0]
    if mr_likely(shared + size + spelling_size <= MAX_CUT_BYTES):
        mr_copy(cursor.key + shared, segment.key.data, size + spelling_size)
        segment.key.data, segment.key.size = &cursor.key[0], shared + size
        segment.key.spelling = &cursor.key[shared + size]
    else:
        mr_copy(cursor.key, segment.key.data, min(size, <size_t>MAX_SHARED_BYTES))
    return 1


cdef inline int64_t cursor_offset(const Cursor* cursor) noexcept nogil:
    # Returns where the next segment starts in the run.
    return cursor.position - <int64_t>(cursor.buffer.size - cursor.at)


cdef inline Key without_shared_chunks(Key key, size_t chunks) noexcept nogil:
    cdef size_t cut = CHUNK * chunks if mr_likely(key.size + key.spelling_size <= MAX_CUT_BYTES) else 0
    key.data += cut
    key.size -= cut
    return key


cdef inline int put_segment(Buffer* out, const Segment* whole, size_t chunks) except -1 nogil:
    cdef Segment segment = whole[0]
    segment.key = without_shared_chunks(whole.key, chunks)
    cdef uint8_t* start = reserve(out, 1 + mr_segment_bound(whole))
    start[0] = chunks
    out.size += mr_write_segment(start + 1, &segment, NULL, 0) - start
    return 0


cdef inline bint is_below(Key key, const uint8_t* bound, size_t bound_size) noexcept nogil:
    return mr_compare(key.data, key.size, bound, bound_size) < 0


cdef inline size_t count_below(
    const void* items, size_t item_size, size_t count, const uint8_t* bound, size_t bound_size
) noexcept nogil:
    # Each item ends with a pointer to a segment, and they are in key order. Returns how many keys are below `bound`.
    cdef size_t low = 0, high = count, middle
    cdef Segment segment
    while low < high:
        middle = (low + high) // 2
        mr_read_segment((<const uint8_t**>(<const char*>items + (middle + 1) * item_size) - 1)[0], &segment)
        if is_below(segment.key, bound, bound_size):
            low = middle + 1
        else:
            high = middle
    return low
