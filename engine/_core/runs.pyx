"""Runs: sorted segments in a file or in a sort buffer, of which any range of keys can be read alone.

A file run is its segments and then its index: the offset and the first key bytes of a segment every so often.
"""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.buffer cimport PyBUF_READ
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset
from posix.unistd cimport write as write_descriptor

from .kernels cimport MR_MAX_HEADER, Key, Segment, mr_compare, mr_read_segment, mr_segment_bound, mr_write_segment
from .keys cimport skip_nested_key
from .memory cimport Buffer, append, clear, free_buffer, reserve
from .meter cimport WRITING
from .order cimport Order
from .segments cimport Cursor, Segments, advance_cursor, close_cursor, cursor_offset, open_cursor
from .sink cimport Sink, key_at, value_at
from .sort_buffer cimport HUGE_SEGMENT, SortBuffer, mr_write_header

import os

cdef enum:
    WRITE_SIZE = 256 << 10
    MOST_MARKS = 4096
    LEAST_STRIDE = 2048
    MARKED_BYTES = 16
    LONGEST_BOUND = 1024


cdef struct Mark:
    uint8_t[MARKED_BYTES] key  # padded with zeros
    int64_t offset


cdef inline Mark mark_for(const uint8_t* key, size_t size, int64_t offset) noexcept nogil:
    cdef Mark mark
    memset(mark.key, 0, MARKED_BYTES)
    memcpy(mark.key, key, min(size, <size_t>MARKED_BYTES))
    mark.offset = offset
    return mark


@cython.final
cdef class SegmentWriter(Sink):
    """Writes segments through `write(bytes)`, which takes them all. As a sink it writes one for each pair."""

    cdef object write
    cdef Buffer out, marks
    cdef readonly uint64_t size, largest, segments

    def __init__(self, meter, write):
        self.phase = WRITING
        self.write = write

    def __dealloc__(self):
        free_buffer(&self.out)
        free_buffer(&self.marks)

    cdef inline int add(self, const Segment* segment) except -1 nogil:
        cdef uint8_t* start
        cdef size_t size
        if mr_segment_bound(segment) < HUGE_SEGMENT:
            start = reserve(&self.out, mr_segment_bound(segment))
            size = mr_write_segment(start, segment, NULL, 0) - start
            self.out.size += size
        else:
            size = self.write_in_place(segment)
        self.size += size
        self.largest = max(self.largest, <uint64_t>size)
        self.segments += 1
        return self.write_out(&self.out) if self.out.size >= WRITE_SIZE else 0

    cdef Py_ssize_t write_in_place(self, const Segment* segment) except -1 nogil:
        cdef Key key = segment.key
        cdef uint8_t[MR_MAX_HEADER] header
        cdef uint8_t* end = mr_write_header(header, key.size, key.spelling_size, segment.values_size, segment.count)
        cdef size_t size = end - header
        self.write_out(&self.out)
        self.write_bytes(header, size)
        self.write_bytes(key.data, key.size)
        self.write_bytes(key.spelling, key.spelling_size)
        self.write_bytes(segment.values, segment.values_size)
        return size + key.size + key.spelling_size + segment.values_size

    cdef int write_bytes(self, const uint8_t* data, size_t size) except -1 with gil:
        self.meter.check()
        if size:
            with PyMemoryView_FromMemory(<char*>data, size, PyBUF_READ) as view:
                self.write(view)
        return 0

    cdef int write_out(self, Buffer* buffer) except -1 nogil:
        self.write_bytes(buffer.data, buffer.size)
        clear(buffer)
        return 0

    cdef int consume(self) except -1 nogil:
        cdef Segment segment
        cdef size_t i
        for i in range(self.pending):
            segment.key, segment.count = key_at(self, i), 1
            segment.values, segment.values_size = value_at(self, i), self.pairs[i].value_size
            self.add(&segment)
        return 0

    def copy(self, Segments source not None, uint64_t expected_size):
        """Write all of `source`, and note an index for it."""
        cdef uint64_t stride = max(expected_size // MOST_MARKS, <uint64_t>LEAST_STRIDE), next_mark = 0
        cdef Mark mark
        with nogil:
            while source.advance():
                if self.size >= next_mark:
                    mark = mark_for(source.segment.key.data, source.segment.key.size, self.size)
                    append(&self.marks, &mark, sizeof(Mark))
                    next_mark = self.size + stride
                self.add(&source.segment)

    def close(self):
        self.flush()
        self.write_out(&self.out)

    def write_index(self):
        self.write_out(&self.marks)


def pipe_segments(Segments source not None, int descriptor):
    """Write all of `source` to a pipe. It does not take the GIL, which the thread that reads may keep for long."""
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef bint more = True
    cdef size_t done
    cdef ssize_t written
    try:
        with nogil:
            while more:
                source.meter.check()
                while more and out.size < WRITE_SIZE:
                    more = source.advance()
                    if more:
                        reserve(&out, mr_segment_bound(&source.segment))
                        out.size = mr_write_segment(out.data + out.size, &source.segment, NULL, 0) - out.data
                done = 0
                while done < out.size:
                    written = write_descriptor(descriptor, out.data + done, out.size - done)
                    if written >= 0:
                        done += written
                    elif errno != EINTR:
                        with gil:
                            raise OSError(errno, os.strerror(errno))
                clear(&out)
    finally:
        free_buffer(&out)


cdef bytes bound_at(const Key* key, Order order):
    # A bound that parts no group: the start of the key, without its value's sort key.
    cdef size_t size = key.size
    if order.sorts_values:
        size = skip_nested_key(key.data + order.prefix_size(key.data)) - key.data
    return PyBytes_FromStringAndSize(<const char*>key.data, min(size, <size_t>LONGEST_BOUND))


cdef class RunIndex:
    """Finds keys in a run. Positions go from 0 to `end`, and are those of a slice of `source`."""

    cdef readonly object source
    cdef readonly int64_t end
    cdef size_t count  # of the places that can be reached directly
    cdef Key key       # at the place that was last visited

    cdef int visit(self, size_t place) except -1:
        raise NotImplementedError

    cdef int is_before(self, size_t place, bytes bound) except -1:
        self.visit(place)
        return mr_compare(self.key.data, self.key.size, bound, len(bound)) < 0

    cdef size_t places_before(self, bytes bound) except? 0:
        cdef size_t low = 0, high = self.count, middle
        while low < high:
            middle = (low + high) // 2
            if self.is_before(middle, bound):
                low = middle + 1
            else:
                high = middle
        return low

    def sample(self, double share, Order order not None):
        """A bound about that share of the way through the run."""
        if not (0 <= share < 1 and self.count):
            raise ValueError("no such place in the run")
        self.visit(min(<size_t>(share * self.count), self.count - 1))
        return bound_at(&self.key, order)


@cython.final
cdef class BufferIndex(RunIndex):
    def __init__(self, SortBuffer buffer not None):
        self.source = buffer
        self.end = self.count = buffer.count

    cdef int visit(self, size_t place) except -1:
        cdef Segment segment
        mr_read_segment((<SortBuffer>self.source).entries[place].segment, &segment)
        self.key = segment.key
        return 0

    def find(self, bytes bound not None):
        """The position of the first key that is not below `bound`."""
        return self.places_before(bound)

    def close(self):
        pass


@cython.final
cdef class FileIndex(RunIndex):
    cdef bytes index
    cdef const Mark* marks
    cdef Cursor cursor

    def __cinit__(self):
        self.cursor.file = -1

    def __init__(self, path, int64_t size):
        self.source = os.fsencode(path)
        self.end = size
        with open(path, "rb") as file:
            file.seek(size)
            self.index = file.read()
        self.marks = <const Mark*><const char*>self.index
        self.count = len(self.index) // sizeof(Mark)
        if size and not self.count:
            raise OSError(f"{path} has lost its index")

    def __dealloc__(self):
        close_cursor(&self.cursor)

    cdef int start_at(self, size_t place, size_t read_size) except -1:
        close_cursor(&self.cursor)
        return open_cursor(&self.cursor, (self.source, self.marks[place].offset, self.end), read_size)

    cdef int visit(self, size_t place) except -1:
        self.start_at(place, 256)
        advance_cursor(&self.cursor)
        self.key = self.cursor.segment.key
        return 0

    cdef int is_before(self, size_t place, bytes bound) except -1:
        cdef Mark wanted = mark_for(bound, len(bound), 0)
        cdef int order = memcmp(self.marks[place].key, wanted.key, MARKED_BYTES)
        return order < 0 if order else RunIndex.is_before(self, place, bound)

    def find(self, bytes bound not None):
        """The position of the first key that is not below `bound`."""
        cdef size_t place = self.places_before(bound)
        cdef Cursor* cursor = &self.cursor
        cdef int64_t position = 0
        if place:
            self.start_at(place - 1, 8192)
            while True:
                position = cursor_offset(cursor)
                if not advance_cursor(cursor):
                    break
                if mr_compare(cursor.segment.key.data, cursor.segment.key.size, bound, len(bound)) >= 0:
                    break
        self.close()
        return position

    def close(self):
        """Let go of the file and the buffer until they are next needed."""
        close_cursor(&self.cursor)
