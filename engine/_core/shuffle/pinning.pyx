"""The collector behind a combiner that is an outside program: its pairs stay in the partition that it was given."""
cimport cython

from engine._core.base.kernels cimport Key, Segment
from engine._core.base.meter cimport SORTING
from engine._core.shuffle.order cimport Partitioning
from engine._core.shuffle.sort_buffer cimport SortBuffer
from engine._core.sinks.sink cimport Sink, key_at, value_at


@cython.final
cdef class FixedPartition(Partitioning):
    cdef int number

    cdef int partition(self, const Key* key, int count) except -1 nogil:
        return self.number


@cython.final
cdef class PinnedCollector(Sink):
    """A Collector with no hash table, since equal keys may now be in different partitions.

    It takes over the partitioning of the buffer's order.
    """

    cdef SortBuffer buffer
    cdef FixedPartition fixed
    cdef int partitions

    def __init__(self, meter, SortBuffer buffer not None):
        self.phase = SORTING
        self.buffer = buffer
        self.partitions = buffer.order.partitions
        buffer.order.partitioning = self.fixed = FixedPartition()

    def move_to(self, int partition):
        if not 0 <= partition < self.partitions:
            raise ValueError("there is no such partition")
        self.flush()
        self.fixed.number = partition

    cdef int consume(self) except -1 nogil:
        cdef Segment segment
        cdef size_t i
        if self.buffer is None:
            with gil:
                raise RuntimeError("the task that this collector served has ended")
        segment.count = 1
        for i in range(self.pending):
            segment.key = key_at(self, i)
            segment.values, segment.values_size = value_at(self, i), self.pairs[i].value_size
            self.buffer.add(&segment)
        return 0

    def finish(self):
        """Return the sort buffer with all that has not been spilled, sorted. The caller now owns it."""
        self.flush()
        buffer = self.buffer
        self.discard()
        outer = self.meter.enter(SORTING)
        buffer.seal()
        self.meter.enter(outer)
        return buffer

    def discard(self):
        Sink.discard(self)
        self.buffer = None
