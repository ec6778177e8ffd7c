"""Finds keys in a run, by the index that follows its segments (see runs.pyx)."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport MR_SLACK, Key, Segment, mr_compare, mr_read_segment
from engine._core.base.memory cimport Buffer, append, free_buffer
from engine._core.codec.keys cimport skip_nested_key
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport LONGEST_CUT, Cursor, advance_cursor, close_cursor, cursor_offset, open_cursor

import os

cdef enum:
    FIND_SIZE = 8192

ctypedef const uint8_t* Place


@cython.final
cdef class RunIndex:
    """Positions go from 0 to `end`, and are those of a slice of `source`. Bounds take at most LONGEST_CUT bytes."""

    cdef readonly object source
    cdef readonly int64_t end
    cdef bytes index
    cdef Buffer places  # in `index`, of each mark
    cdef size_t count
    cdef Cursor cursor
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
        cdef Place place = self.index
        cdef Place last = place + len(self.index) - MR_SLACK
        cdef Segment mark
        while place < last:
            append(&self.places, &place, sizeof(Place))
            place = mr_read_segment(place, &mark)
            self.count += 1
        if place != last or (end and not self.count):
            raise OSError(f"{os.fsdecode(source)} has lost its index")

    def __dealloc__(self):
        close_cursor(&self.cursor)
        free_buffer(&self.places)

    cdef Segment mark_at(self, size_t number) noexcept:
        cdef Segment mark
        mr_read_segment((<Place*>self.places.data)[number], &mark)
        return mark

    cdef int start_at(self, size_t number, size_t read_size) except -1:
        cdef Segment mark = self.mark_at(number)
        close_cursor(&self.cursor)
        low = PyBytes_FromStringAndSize(<const char*>mark.key.data, mark.key.size)
        return open_cursor(&self.cursor, (self.source, mark.count, self.end, low), read_size)

    def sample(self, double share, Order order not None):
        """A bound about that share of the way through the run. It parts no group."""
        if not (0 <= share < 1 and self.count):
            raise ValueError("no such place in the run")
        cdef size_t number = min(<size_t>(share * self.count), self.count - 1)
        cdef Key key = self.mark_at(number).key
        if order.sorts_values:
            if key.size == LONGEST_CUT:  # only a whole key can be taken apart
                self.start_at(number, 256)
                advance_cursor(&self.cursor)
                key = self.cursor.segment.key
            key.size = skip_nested_key(key.data + order.prefix_size(key.data)) - key.data
        bound = PyBytes_FromStringAndSize(<const char*>key.data, min(key.size, <size_t>LONGEST_CUT))
        close_cursor(&self.cursor)
        return bound

    def find(self, bytes bound not None):
        """The position of the first key that is not below `bound`. Rising bounds never read back."""
        cdef size_t low = 0, high = self.count, middle
        cdef Cursor* cursor = &self.cursor
        while low < high:
            middle = (low + high) // 2
            if is_below(self.mark_at(middle).key, bound):
                low = middle + 1
            else:
                high = middle
        if low and self.last_bound <= bound and self.last_found >= <int64_t>self.mark_at(low - 1).count:
            open_cursor(cursor, (self.source, self.last_found, self.end, self.last_bound), FIND_SIZE)
        elif low:
            self.start_at(low - 1, FIND_SIZE)
        else:
            return 0
        self.last_bound, self.last_found = bound, cursor_offset(cursor)
        try:
            while advance_cursor(cursor) and is_below(cursor.segment.key, bound):
                self.last_found = cursor_offset(cursor)
        finally:
            close_cursor(cursor)
        return self.last_found


cdef inline bint is_below(Key key, bytes bound):
    return mr_compare(key.data, key.size, bound, len(bound)) < 0
