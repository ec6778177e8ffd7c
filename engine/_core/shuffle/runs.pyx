"""Writes runs: sorted segments in a file or an arena, of which any range of keys can be read alone.

A run is its segments and then its index. That has a *mark* every so often: a bare segment whose key is the first
MAX_CUT_BYTES bytes of a key in the run, and whose count is where that key's segment starts.
"""
cimport cython
from libc.errno cimport EINTR, errno
from libc.stdint cimport uint8_t, uint64_t
from posix.unistd cimport write as write_descriptor

from engine._core.base.kernels cimport (
    MR_MAX_HEADER, MR_SLACK, Key, Segment, mr_common_prefix, mr_copy, mr_likely, mr_segment_bound, mr_write_segment,
)
from engine._core.base.memory cimport Buffer, clear, free_buffer, reserve, send, send_out
from engine._core.base.meter cimport WRITING
from engine._core.shuffle.segments cimport (
    CHUNK, MAX_CUT_BYTES, MAX_SHARED_BYTES, Segments, put_segment, without_shared_chunks,
)
from engine._core.shuffle.sort_buffer cimport HUGE_SEGMENT, mr_write_header
from engine._core.sinks.sink cimport Sink, key_at, value_at

import os

cdef enum:
    WRITE_SIZE = 256 << 10
    INDEX_BYTES = 96 << 10  # A run's index takes at most about this much memory.
    BYTES_PER_INDEX_BYTE = 64  # A short run has at least this many bytes for each byte of its index.


@cython.final
cdef class SegmentWriter(Sink):
    """Writes segments through `write(bytes)`, which takes them all. As a sink it writes one for each pair."""

    cdef object write
    cdef Buffer out, marks
    cdef readonly uint64_t size, largest, segments  # The first two are in bytes: of all segments, and of the largest.

    def __init__(self, meter, write):
        self.phase = WRITING
        self.write = write

    def __dealloc__(self):
        free_buffer(&self.out)
        free_buffer(&self.marks)

    cdef inline int add(self, const Segment* segment, size_t chunks) except -1 nogil:
        cdef size_t size = self.out.size
        if mr_likely(mr_segment_bound(segment) < HUGE_SEGMENT):
            put_segment(&self.out, segment, chunks)
            size = self.out.size - size
        else:
            size = self.write_in_place(segment[0], chunks)
        self.size += size
        self.largest = max(self.largest, <uint64_t>size)
        self.segments += 1
        return self.write_out(&self.out) if self.out.size >= WRITE_SIZE else 0

    cdef Py_ssize_t write_in_place(self, Segment segment, size_t chunks) except -1 nogil:
        # Writes a huge segment from where it lies, with no copy, and returns its size.
        cdef Key key = without_shared_chunks(segment.key, chunks)
        cdef uint8_t[1 + MR_MAX_HEADER] header
        cdef uint8_t* end = mr_write_header(header + 1, key.size, key.spelling_size, segment.values_size, segment.count)
        cdef size_t size = end - header
        header[0] = chunks
        self.write_out(&self.out)
        send(self.write, header, size)
        send(self.write, key.data, key.size)
        send(self.write, key.spelling, key.spelling_size)
        send(self.write, segment.values, segment.values_size)
        return size + key.size + key.spelling_size + segment.values_size

    cdef int write_out(self, Buffer* buffer) except -1 nogil:
        self.meter.check()
        return send_out(self.write, buffer)

    cdef int consume(self) except -1 nogil:
        cdef Segment segment
        cdef size_t i
        for i in range(self.pending):
            segment.key, segment.count = key_at(self, i), 1
            segment.values, segment.values_size = value_at(self, i), self.pairs[i].value_size
            self.add(&segment, 0)
        return 0

    def write_run(self, Segments source not None, uint64_t expected_size):
        """Write all of `source`, and then its index, which `size` does not count."""
        cdef uint64_t spacing = max(expected_size // INDEX_BYTES, <uint64_t>BYTES_PER_INDEX_BYTE), next_mark = 0
        cdef uint8_t[MAX_SHARED_BYTES + MR_SLACK] previous
        cdef size_t size, shared, previous_size = 0
        cdef const Key* key = &source.segment.key
        with nogil:
            while source.advance():
                if self.size >= next_mark:
                    next_mark = self.size + spacing * self.add_mark(key)
                size = min(key.size - 1, <size_t>MAX_SHARED_BYTES)
                shared = mr_common_prefix(key.data, previous, min(size, previous_size))
                mr_copy(previous, key.data, size)
                previous_size = size
                self.add(&source.segment, shared // CHUNK)
        self.close()
        self.write_out(&self.marks)

    cdef Py_ssize_t add_mark(self, const Key* key) except -1 nogil:
        # Returns the memory that the mark will take when it is read.
        cdef Segment mark
        mark.key = Key(key.data, min(key.size, <size_t>MAX_CUT_BYTES), NULL, 0)
        mark.values, mark.values_size, mark.count = NULL, 0, self.size
        cdef uint8_t* start = reserve(&self.marks, mr_segment_bound(&mark))
        cdef size_t size = mr_write_segment(start, &mark, NULL, 0) - start
        self.marks.size += size
        return size + sizeof(void*)

    def close(self):
        self.flush()
        self.write_out(&self.out)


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
                        put_segment(&out, &source.segment, 0)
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
