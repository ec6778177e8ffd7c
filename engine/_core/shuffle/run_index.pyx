"""Finds keys in a run, by the index that follows its segments (see runs.pyx)."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport MR_SLACK, Key, Segment, mr_read_segment
from engine._core.base.memory cimport Buffer, append, free_buffer
from engine._core.codec.keys cimport skip_nested_key
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport (
    MAX_CUT_BYTES, Cursor, advance_cursor, close_cursor, count_below, cursor_offset, is_below, open_cursor,
)

import os

cdef enum:
    FIND_SIZE = 8192

ctypedef const uint8_t* MarkPointer


@cython.final
cdef class RunIndex:
    """Positions go from 0 to `end`, and are those of a slice of `source`. Bounds take at most MAX_CUT_BYTES bytes."""

    cdef readonly object source
    cdef readonly int64_t end
    cdef bytes index
    cdef Buffer marks  # It holds a pointer into `index` for each of the `count` marks.
    cdef size_t count
    cdef Cursor cursor
    # The last find() was for this bound and gave this position. A search for a later bound can go on from there.
    cdef bytes last_bound
    cdef int64_t last_found

    def __cinit__(self, source, int64_t end):
        self.cursor.file = -1
        self.source, self.end, self.last_bound = source, end, b""
        if isinstance(source, bytes):
            with open(source, "rb") as file:
                file.seek(end)
                self.index = file.read() + bytes(MR_SLACK)
        else:
            self.index = bytes(source[end:]) + bytes(MR_SLACK)
        cdef MarkPointer at = self.index
        cdef MarkPointer last = at + len(self.index) - MR_SLACK
        cdef Segment mark
        while at < last:
            append(&self.marks, &at, sizeof(MarkPointer))
            at = mr_read_segment(at, &mark)
            self.count += 1
        if at != last or (end and not self.count):
            raise OSError(f"{os.fsdecode(source)} has lost its index")

    def __dealloc__(self):
        close_cursor(&self.cursor)
        free_buffer(&self.marks)

    cdef Segment mark_at(self, size_t number) noexcept:
        cdef Segment mark
        mr_read_segment((<MarkPointer*>self.marks.data)[number], &mark)
        return mark

    cdef int start_at(self, size_t number, size_t read_size) except -1:
        cdef Segment mark = self.mark_at(number)
        close_cursor(&self.cursor)
        low = PyBytes_FromStringAndSize(<const char*>mark.key.data, mark.key.size)
        return open_cursor(&self.cursor, (self.source, mark.count, self.end, low), read_size)

    def sample(self, double share, Order order not None):
        """Return a bound about that share of the way through the run. It parts no group."""
        if not (0 <= share < 1 and self.count):
            raise ValueError("no such place in the run")
        cdef size_t number = min(<size_t>(share * self.count), self.count - 1)
        cdef Key key = self.mark_at(number).key
        if order.sorts_values:
            if key.size == MAX_CUT_BYTES:  # The mark's key may be cut short, and only a whole key can be taken apart.
                self.start_at(number, 256)
                advance_cursor(&self.cursor)
                key = self.cursor.segment.key
            key.size = skip_nested_key(key.data + order.prefix_size(key.data)) - key.data
        bound = PyBytes_FromStringAndSize(<const char*>key.data, min(key.size, <size_t>MAX_CUT_BYTES))
        close_cursor(&self.cursor)
        return bound

    def find(self, bytes bound not None):
        """Return the position of the first key that is not below `bound`. Rising bounds never read back."""
        cdef size_t low = count_below(self.marks.data, sizeof(MarkPointer), self.count, bound, len(bound))
        cdef Cursor* cursor = &self.cursor
        if low and self.last_bound <= bound and self.last_found >= <int64_t>self.mark_at(low - 1).count:
            open_cursor(cursor, (self.source, self.last_found, self.end, self.last_bound), FIND_SIZE)
        elif low:
            self.start_at(low - 1, FIND_SIZE)
        else:
            return 0
        self.last_bound, self.last_found = bound, cursor_offset(cursor)
        try:
            while advance_cursor(cursor) and is_below(cursor.segment.key, bound, len(bound)):
                self.last_found = cursor_offset(cursor)
        finally:
            close_cursor(cursor)
        return self.last_found
