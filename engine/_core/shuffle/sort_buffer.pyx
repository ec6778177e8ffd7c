cimport cython
from libc.stdint cimport SIZE_MAX, uint8_t
from libc.string cimport memcpy

from engine._core.base.kernels cimport (
    MR_SLACK, Entry, Key, Segment, mr_key_prefix, mr_likely, mr_prefetch, mr_read_segment, mr_segment_bound, mr_sort,
    mr_write_segment,
)
from engine._core.base.memory cimport Buffer, free_buffer, free_region, map_region, release_pages
from engine._core.base.meter cimport SORTING, Meter, Phase
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport Segments, count_below

cdef enum:
    LOOKAHEAD = 16  # A segment is prefetched this many entries before it is read.

cdef size_t MAX_BUFFER_BYTES = <size_t>1 << 36  # This leaves fewer than 2^32 entries, as mr_sort needs.


cdef uint8_t* move(uint8_t* to, const uint8_t* source, size_t size) noexcept nogil:
    cdef size_t done = 0, step
    while done < size:
        step = min(size - done, <size_t>HUGE_SEGMENT)
        memcpy(to + done, source + done, step)
        done += step
        release_pages(<uint8_t*>source, <uint8_t*>source + done)
    return to + size


cdef uint8_t* move_segment(uint8_t* to, const Segment* segment, const Buffer* prefix) noexcept nogil:
    # Does what mr_write_segment does, but gives the source's memory back as it goes.
    cdef Key key = segment.key
    to = mr_write_header(to, prefix.size + key.size, key.spelling_size, segment.values_size, segment.count)
    to = move(move(to, prefix.data, prefix.size), key.data, key.size)
    return move(move(to, key.spelling, key.spelling_size), segment.values, segment.values_size)


@cython.final
cdef class SortBuffer:
    def __cinit__(self, Meter meter not None, size_t capacity, Order order not None, on_full):
        self.meter = meter
        self.capacity = capacity
        self.order = order
        self.on_full = on_full

    def __dealloc__(self):
        free_region(&self.region)
        free_buffer(&self.prefix)

    cdef int add(self, const Segment* segment) except -1 nogil:
        cdef Segment stored
        if self.order.has_prefix:
            self.prefix.size = 0
            self.order.put_prefix(&self.prefix, &segment.key)
        cdef size_t needed = mr_segment_bound(segment) + self.prefix.size + MR_SLACK + 2 * sizeof(Entry)
        if self.size + self.count * 2 * sizeof(Entry) + needed > self.region.capacity:
            self.make_room(needed)
        cdef uint8_t* start = self.region.data + self.size
        cdef size_t size
        if mr_likely(needed < HUGE_SEGMENT):
            size = mr_write_segment(start, segment, self.prefix.data, self.prefix.size) - start
        else:
            size = move_segment(start, segment, &self.prefix) - start
        self.size += size
        self.count += 1
        self.entries -= 1
        self.entries.segment = start
        if self.prefix.size or needed >= HUGE_SEGMENT:
            mr_read_segment(start, &stored)
            segment = &stored
        self.entries.prefix = mr_key_prefix(segment.key.data, segment.key.size)
        if needed >= HUGE_SEGMENT and 8 * size > self.capacity:  # The next such record needs the memory, to be read.
            self.make_room(0)
            release_pages(self.region.data, self.region.data + self.region.capacity)
        return 0

    cdef int make_room(self, size_t size) except -1 nogil:
        if self.count:
            self.sort()
            with gil:
                self.on_full(self)
        cdef size_t capacity = (max(size, min(self.capacity, MAX_BUFFER_BYTES)) // sizeof(Entry) + 1) * sizeof(Entry)
        if capacity != self.region.capacity:
            map_region(&self.region, capacity)
        self.entries = <Entry*>(self.region.data + capacity)
        self.size = self.count = 0
        return 0

    cdef int sort(self) except -1 nogil:
        cdef Phase outer = self.meter.enter(SORTING)
        cdef size_t i
        # Put the oldest entry first, so that the stable sort keeps equal keys in input order.
        for i in range(self.count // 2):
            self.entries[i], self.entries[self.count - 1 - i] = self.entries[self.count - 1 - i], self.entries[i]
        self.meter.sorting = True
        mr_sort(self.entries, self.entries - self.count, self.count, &self.meter.stopped)
        self.meter.sorting = False
        self.meter.enter(outer)
        return self.meter.check()

    def seal(self):
        """Sort what is left, and give back the memory that only filling and sorting needed."""
        self.on_full = None
        if self.count:
            with nogil:
                self.sort()
                release_pages(self.region.data + self.size + MR_SLACK, <uint8_t*>self.entries)

    def find(self, bytes bound not None):
        """Return how many of the sorted segments have a key below `bound`."""
        return count_below(self.entries, sizeof(Entry), self.count, bound, len(bound))


@cython.final
cdef class SortedSegments(Segments):
    """The segments from `start` up to `end` of a sorted buffer, which may not change meanwhile."""

    cdef SortBuffer buffer
    cdef const Entry* entry
    cdef const Entry* last
    cdef size_t reach  # This many bytes of each segment are prefetched.

    def __init__(self, meter, SortBuffer buffer not None, size_t start=0, size_t end=SIZE_MAX):
        self.buffer = buffer
        end = min(end, buffer.count)
        self.entry, self.last = buffer.entries + min(start, end), buffer.entries + end
        self.reach = min(buffer.size // (buffer.count or 1) + 32, <size_t>127)  # A copy reads 32 bytes past the end.

    cdef int advance(self) except -1 nogil:
        if self.entry == self.last:
            return 0
        if self.last - self.entry > LOOKAHEAD:
            mr_prefetch(self.entry[LOOKAHEAD].segment)
            mr_prefetch(self.entry[LOOKAHEAD].segment + self.reach // 2)
            mr_prefetch(self.entry[LOOKAHEAD].segment + self.reach)
        mr_read_segment(self.entry.segment, &self.segment)
        self.entry += 1
        return 1
