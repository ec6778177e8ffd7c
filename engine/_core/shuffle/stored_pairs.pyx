"""Reading of the pairs that a SegmentWriter took as a sink: results, and what passes between stages."""
cimport cython
from libc.stdint cimport int64_t

from engine._core.base.memory cimport Buffer, free_buffer
from engine._core.base.meter cimport READING, Phase
from engine._core.codec.keys cimport decode_key
from engine._core.codec.values cimport decode_value
from engine._core.shuffle.segments cimport Cursor, advance_cursor, close_cursor, cursor_offset, open_cursor
from engine._core.sinks.sink cimport Sink, add_pair

import os

cdef enum:
    READ_SIZE = 256 << 10


@cython.final
cdef class StoredPairs:
    """The pairs in bytes [start, end) of a file. They can be read once."""

    cdef tuple run_slice
    cdef Cursor cursor
    cdef Buffer scratch

    def __cinit__(self, path, int64_t start, int64_t end):
        self.cursor.file = -1
        self.run_slice = (os.fsencode(path), start, end, b"")
        open_cursor(&self.cursor, self.run_slice, READ_SIZE)

    def __dealloc__(self):
        close_cursor(&self.cursor)
        free_buffer(&self.scratch)

    @property
    def position(self):
        return cursor_offset(&self.cursor)

    def __iter__(self):
        return self

    def __next__(self):
        if not advance_cursor(&self.cursor):
            raise StopIteration
        return decode_key(&self.cursor.segment.key, &self.scratch), decode_value(self.cursor.segment.values)

    def feed(self, Sink sink not None):
        cdef Phase outer = sink.meter.enter(READING)
        with nogil:
            while advance_cursor(&self.cursor):
                sink.meter.records_read += 1
                add_pair(sink, &self.cursor.segment.key, self.cursor.segment.values, self.cursor.segment.values_size)
        sink.meter.enter(outer)

    def skip_to(self, int64_t offset):
        """Pass over the pairs that start before `offset`, and return where the next one starts."""
        with nogil:
            while cursor_offset(&self.cursor) < offset and advance_cursor(&self.cursor):
                pass
        return self.position
