cimport cython
from libc.stdint cimport int64_t

from engine._core.base.kernels cimport Key, Segment, mr_equal
from engine._core.base.memory cimport free_buffer
from engine._core.codec.keys cimport key_to_value, skip_nested_key, unnest_key
from engine._core.codec.values cimport A_NONE, NONE, STR, append_padded, decode_value, put_bytes, put_int, skip_value
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport Segments
from engine._core.sinks.sink cimport BATCH_PAIRS, Sink, add_pair

cdef enum:
    MAX_NAMED_KEY_BYTES = 1 << 16


@cython.final
cdef class Groups:
    def __cinit__(self, Segments source not None, Order order not None, bint distinct=False):
        self.source = source
        self.order = order
        self.distinct = distinct

    def __dealloc__(self):
        free_buffer(&self.group)
        free_buffer(&self.whole_key)
        free_buffer(&self.sorted_value)
        free_buffer(&self.last_tail)
        free_buffer(&self.largest_key)

    cdef int next_group(self) except -1 nogil:
        if not self.started:
            self.started = True
            self.more = self.source.advance()
        while self.inside:
            self.next_segment()
            self.source.meter.check()
        if self.records - self.records_before > self.max_records:
            self.max_records = self.records - self.records_before
            self.largest_key.size = 0
            if self.key.size + self.key.spelling_size <= MAX_NAMED_KEY_BYTES:
                key_to_value(&self.largest_key, &self.key)
            else:  # The key is kept only to be shown, and a copy of a long one would weigh on the budget.
                put_bytes(&self.largest_key, STR, <const char*>b"(a long key)", 12)
        self.records_before = self.records
        if not self.more:
            return 0
        cdef const Key* stored = &self.source.segment.key
        cdef size_t skipped = self.order.prefix_size(stored.data) if self.order.has_prefix else 0
        cdef size_t size = stored.size
        if self.order.sorts_values:
            size = skip_nested_key(stored.data + skipped) - stored.data
        self.group.size = self.last_tail.size = 0
        append_padded(&self.group, stored.data, size)
        if stored.spelling_size:
            append_padded(&self.group, stored.spelling, stored.spelling_size)
        self.group_size = size
        self.key = Key(self.group.data + skipped, size - skipped, self.group.data + size, stored.spelling_size)
        if self.order.sorts_values:
            self.whole_key.size = 0
            unnest_key(&self.whole_key, self.key.data, self.key.size)
            self.key.data, self.key.size = self.whole_key.data, self.whole_key.size
        self.groups += 1
        self.inside = True
        self.enter_segment()
        return 1

    cdef inline int enter_segment(self) except -1 nogil:
        cdef const Segment* segment = &self.source.segment
        cdef Key tail
        self.left = segment.count
        self.next = segment.values if segment.values_size else NULL
        if not self.order.sorts_values:
            self.records += self.left
            return 0
        tail = Key(segment.key.data + self.group_size, segment.key.size - self.group_size, NULL, 0)
        self.sorted_value.size = 0
        if not tail.size:  # This segment is there only for the key's spelling; see ValueSorter.
            self.left = 0
        self.records += self.left
        if self.distinct and self.left:
            self.left = tail.size != self.last_tail.size or not mr_equal(tail.data, self.last_tail.data, tail.size)
            self.last_tail.size = 0
            append_padded(&self.last_tail, tail.data, tail.size)
        return 0

    cdef inline int next_segment(self) except -1 nogil:
        cdef const Key* stored = &self.source.segment.key
        self.left = 0
        self.more = self.source.advance()
        self.inside = (
            self.more
            and (stored.size >= self.group_size if self.order.sorts_values else stored.size == self.group_size)
            and mr_equal(stored.data, self.group.data, self.group_size)
        )
        return self.enter_segment() if self.inside else 0

    cdef int next_value(self) except -1 nogil:
        cdef Key tail
        while not self.left:
            if not self.inside:
                return 0
            self.next_segment()
        self.left -= 1
        if self.next == NULL:
            self.value, self.value_size = A_NONE, 1
        else:
            self.value, self.next = self.next, skip_value(self.next)
            self.value_size = self.next - self.value
        if self.order.values_in_keys and self.value[0] == NONE:
            if not self.sorted_value.size:
                tail = self.source.segment.key
                tail = Key(tail.data + self.group_size, tail.size - self.group_size, NULL, 0)
                key_to_value(&self.sorted_value, &tail)
            self.value, self.value_size = self.sorted_value.data, self.sorted_value.size
        return 1

    def largest(self):
        """Return the most values that a key has had, and that key."""
        return self.max_records, decode_value(self.largest_key.data) if self.max_records else None

    def feed(self, Sink sink not None):
        """Put every pair into the sink, as the identity reducer does."""
        cdef bint more = True
        while more:
            if sink.meter.wants_gil:  # Threads that took the GIL for each pair would mostly wait for each other.
                sink.meter.wants_gil = False
                more = feed_some(self, sink)
            else:
                with nogil:
                    while more and not sink.meter.wants_gil:
                        more = feed_some(self, sink)

    def feed_counts(self, Sink sink not None):
        """Put each key into the sink with the number of its values."""
        cdef int64_t count
        with nogil:
            while self.next_group():
                count = 0
                while self.inside:
                    count += self.left
                    self.next_segment()
                    self.source.meter.check()
                sink.scratch.size = 0
                put_int(&sink.scratch, count)
                add_pair(sink, &self.key, sink.scratch.data, sink.scratch.size)


cdef int feed_some(Groups groups, Sink sink) except -1 nogil:
    cdef int _
    for _ in range(BATCH_PAIRS):
        while not groups.next_value():
            if not groups.next_group():
                return 0
        add_pair(sink, &groups.key, groups.value, groups.value_size)
    return 1
