"""The sink at the end of a map task: pairs in, sorted segments out, in bounded memory."""
cimport cython
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Segment
from engine._core.base.memory cimport reserve
from engine._core.base.meter cimport SORTING
from engine._core.codec.keys cimport KEY_STR, encode_key
from engine._core.codec.values cimport (
    AS_VALUE, NONE, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_IS_COMPACT_ASCII, encode_value, small_int,
)
from engine._core.shuffle.folds cimport COUNT_ALL, Fold
from engine._core.shuffle.sort_buffer cimport SortBuffer
from engine._core.shuffle.table cimport GroupTable
from engine._core.sinks.sink cimport Sink, end_pair, key_at, value_at


cdef extern from *:
    """
    /* Writes 16 bytes, of which the first `size` (under 16) are a compact str's. It reads only aligned words that
     * hold the text or its final zero. Those cannot cross a page, but a sanitizer knows the exact end. */
    static inline void copy_short_text(uint8_t *to, const void *text, size_t size) {
    #ifdef MR_SANITIZED
        memcpy(to, text, size);
    #else
        memcpy(to, text, 8);
        memcpy(to + 8, (const char *)text + (size & 8), 8);
    #endif
    }
    """
    void copy_short_text(uint8_t* to, const void* text, size_t size)

cdef enum:
    FIRST_REVIEW = 1 << 15  # The table has this many groups when its hit rate is first looked at.
    MIN_REVIEWED_PAIRS = FIRST_REVIEW // 8  # Fewer pairs say too little.
    # A bypass is twice as long as the one before, within these multiples of the pairs that the table took.
    MIN_BYPASS_FACTOR = 8
    MAX_BYPASS_FACTOR = 64

# The *hit rate* is the share of pairs whose key was in the table already. Grouping pays from this rate on.
cdef double MIN_HIT_RATE = 0.25
# A low rate that hardly grows from one review to the next shows a few common keys among ever new ones.
cdef double LOW_HIT_RATE = 0.1, MIN_HIT_RATE_GROWTH = 1.25


@cython.final
cdef class Collector(Sink):
    """Groups pairs in a table that takes `memory` bytes, and moves them to `buffer` whenever that is full.

    While keys rarely repeat, pairs bypass the table and go straight to the buffer.
    """

    cdef GroupTable table
    cdef SortBuffer buffer
    cdef Fold fold
    cdef bint drops_values
    # Whether grouping pays is reviewed each time the table doubles. The `reviewed_` fields are from the last review.
    cdef size_t next_review, reviewed_groups
    cdef uint64_t reviewed_pairs
    cdef double reviewed_hit_rate
    cdef uint64_t bypass_until, bypass_length  # Both count pairs, as `received` does.

    def __init__(self, meter, size_t memory, Fold fold, SortBuffer buffer not None):
        self.phase = SORTING
        self.fold = fold
        self.drops_values = fold is not None and fold.shortcut == COUNT_ALL
        self.buffer = buffer
        self.table = GroupTable(memory, fold, self.buffer)
        self.next_review = FIRST_REVIEW

    cpdef int put(self, key, value) except -1:
        cdef size_t start = self.data.size
        cdef size_t key_size
        cdef long count = small_int(value)
        cdef uint8_t* p
        if 0 <= count < NONE and type(key) is str and PyUnicode_IS_COMPACT_ASCII(key):
            key_size = 1 + PyUnicode_GET_LENGTH(key)
            if key_size <= 16:  # A word with a count takes no call, and no branch on its length.
                p = reserve(&self.data, 18)
                p[0] = KEY_STR
                copy_short_text(p + 1, PyUnicode_DATA(key), key_size - 1)
                p[key_size] = count
                self.data.size = start + key_size + 1
                return end_pair(self, start, key_size, 0)
        return self.put_any(key, value)

    cdef int put_any(self, key, value) except -1:
        cdef size_t start = self.data.size
        cdef size_t key_size = encode_key(&self.data, key, &self.scratch)
        cdef size_t spelling_size = self.data.size - start - key_size
        if type(value) is int or self.fold is None:
            encode_value(&self.data, value, AS_VALUE)
        else:
            encode_value(&self.data, self.fold.admit(value), AS_VALUE)
        return end_pair(self, start, key_size, spelling_size)

    cdef int consume(self) except -1 nogil:
        self.check_open()
        if self.received < self.bypass_until or not self.table.can_take(self):
            return self.append_batch()
        self.table.add(self)
        if self.table.is_full():
            self.bypass_if_keys_rarely_repeat(MIN_HIT_RATE)
            self.empty_table()
        elif self.table.count >= self.next_review:
            # Keys drawn evenly from twice what the table holds would repeat this often by now.
            if self.bypass_if_keys_rarely_repeat(MIN_HIT_RATE * self.table.count / self.table.max_groups):
                self.empty_table()
        return 0

    cdef bint bypass_if_keys_rarely_repeat(self, double min_hit_rate) noexcept nogil:
        # Judges the pairs since the last review, and returns whether a bypass began.
        cdef uint64_t pairs = self.table.pairs - self.reviewed_pairs
        cdef uint64_t repeats = pairs - (self.table.count - self.reviewed_groups)
        self.reviewed_pairs, self.reviewed_groups = self.table.pairs, self.table.count
        self.next_review = 2 * self.table.count
        cdef double hit_rate = <double>repeats / max(pairs, <uint64_t>1)
        cdef bint stays_low = hit_rate < min(LOW_HIT_RATE, MIN_HIT_RATE_GROWTH * self.reviewed_hit_rate)
        self.reviewed_hit_rate = hit_rate
        if (hit_rate >= min_hit_rate and not stays_low) or pairs < MIN_REVIEWED_PAIRS:
            return False
        self.bypass_length = max(2 * self.bypass_length, MIN_BYPASS_FACTOR * self.table.pairs)
        self.bypass_length = min(self.bypass_length, MAX_BYPASS_FACTOR * self.table.pairs)
        self.bypass_until = self.received + self.bypass_length
        return True

    cdef int empty_table(self) except -1 nogil:
        self.reviewed_pairs = self.reviewed_groups = 0
        self.reviewed_hit_rate = 0
        self.next_review = FIRST_REVIEW
        return self.table.flush(False)

    cdef int append_batch(self) except -1 nogil:
        cdef Segment segment
        cdef size_t i
        if self.table.count:  # The table's values came first, and values must stay in input order.
            self.empty_table()
        segment.count = 1
        for i in range(self.pending):
            segment.key = key_at(self, i)
            segment.values, segment.values_size = value_at(self, i), self.pairs[i].value_size
            if self.drops_values or (segment.values[0] == NONE and self.fold is None):
                segment.values_size = 0
            self.buffer.add(&segment)
        return 0

    def finish(self):
        """Return the sort buffer with all that has not been spilled, sorted. The caller now owns it."""
        self.flush()
        self.check_open()
        outer = self.meter.enter(SORTING)
        with nogil:
            self.table.flush(True)
        buffer = self.buffer
        self.discard()
        buffer.seal()
        self.meter.enter(outer)
        return buffer

    def discard(self):
        Sink.discard(self)
        self.table = self.buffer = None

    cdef int check_open(self) except -1 nogil:
        if self.table is None:
            with gil:
                raise RuntimeError("the task that this collector served has ended")
        return 0
