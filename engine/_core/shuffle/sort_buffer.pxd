# Segments waiting to be sorted. The buffer owns one region: segments grow from its start and their entries from its
# end, and the gap always has room for the sort's spare entries. One thread fills it.
cimport cython
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Entry, Segment
from engine._core.base.memory cimport Buffer, Region
from engine._core.base.meter cimport Meter
from engine._core.shuffle.order cimport Order


cdef extern from "segment.h" nogil:
    uint8_t* mr_write_header(uint8_t* p, size_t key_size, size_t spelling_size, size_t values_size, uint64_t count)

cdef enum:
    HUGE_SEGMENT = 4 << 20  # From this size on, a second copy of a segment would weigh on the budget.


@cython.final
cdef class SortBuffer:
    cdef Region region
    cdef public size_t capacity  # The next filling gets this many bytes, unless its first segment needs more.
    cdef readonly size_t size, count  # The buffer holds `count` segments, which take `size` bytes.
    cdef Entry* entries  # There are `count` of them: the newest first, or in key order after sort().
    cdef Buffer prefix
    cdef Order order
    cdef Meter meter
    cdef object on_full

    # Copies the segment, with the order's prefix before its key. When there is no room it first sorts
    # what it has, calls on_full(self) and starts again. A HUGE_SEGMENT is moved: its source's bytes are lost.
    cdef int add(self, const Segment* segment) except -1 nogil
    cdef int make_room(self, size_t size) except -1 nogil
    cdef int sort(self) except -1 nogil
