# A sink is anything that pairs go into: a mapper, the collector, a writer. Every step of a task is one, so any of them
# can feed any other. One thread uses a sink at a time.
#
# There are three ways in, and a sink keeps the order in which they are used:
#   put()           Python objects;
#   its batch       encoded pairs: append a key, its spelling and a value to `data`, then call end_pair();
#   take_records()  a block of lines or paragraphs, each standing for the pair (offset, text).
# A subclass of Sink defines consume(), one of ObjectSink defines write(), and either may override the rest for speed.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter, Phase
from engine._core.codec.values cimport append_padded


cdef enum:
    BATCH_PAIRS = 512
    BATCH_BYTES = 64 << 10
    MAX_PAIR_BYTES = 1 << 30


cdef struct Pair:
    uint32_t start  # The key, spelling and value lie back to back from here in the sink's `data`. Gaps may part pairs.
    uint32_t key_size
    uint32_t spelling_size
    uint32_t value_size


cdef struct Span:
    uint32_t start  # The record starts here in the `data` of its Records.
    uint32_t size
    int64_t offset  # It starts here in its file.


cdef struct Records:
    # A block of records is borrowed from a scanner until that next advances. The spans ascend, and `data` has slack.
    const uint8_t* data
    Span* spans
    size_t count
    bint is_text  # The records are str, as UTF-8 in which surrogates pass. Otherwise they are bytes.
    bint blank_gaps  # White space, and nothing else, lies between neighbouring records.


cdef class Sink:
    cdef Buffer data  # It holds the bytes of the batch. The sink owns it.
    cdef Buffer scratch  # The sink owns it too. It is free for any use within one call.
    cdef Pair[BATCH_PAIRS] pairs
    cdef int64_t* offsets  # It is NULL unless the sink wants the offset of each pair's record; see note_offset().
    cdef size_t pending  # The batch has this many pairs. It is drained when it has BATCH_PAIRS, or BATCH_BYTES.
    cdef readonly uint64_t received  # This many pairs have come so far, not counting the pending ones.
    cdef readonly Meter meter
    cdef Phase phase  # The time in consume() counts as this phase.

    cpdef int put(self, key, value) except -1
    cdef int take_records(self, const Records* records) except -1 nogil
    cdef int consume(self) except -1 nogil  # It handles the pending pairs, which are gone afterwards.
    cdef int drain(self) except -1 nogil  # It calls consume() and empties the batch.


cdef class WritingSink(Sink):
    # It takes objects as they are, even those that cannot be keys.
    cdef int write(self, key, value) except -1


cdef class ObjectSink(WritingSink):
    # It is also quicker with them than with encoded pairs.
    pass


cdef object record_text(const Records* records, size_t index)
# It calls write() for the pending pairs from `first` on.
cdef int write_batch(WritingSink sink, size_t first) except -1 nogil
cdef int refuse_pair(Sink sink, size_t start) except -1 nogil


cdef inline int end_pair(Sink sink, size_t start, size_t key_size, size_t spelling_size) except -1 nogil:
    # The pair is what `data` holds from `start` on.
    cdef size_t size = sink.data.size - start
    if size > MAX_PAIR_BYTES:
        return refuse_pair(sink, start)
    sink.pairs[sink.pending] = Pair(start, key_size, spelling_size, size - key_size - spelling_size)
    return end_pairs(sink, 1)


cdef inline void note_offset(Sink sink, int64_t offset) noexcept nogil:
    # Tells a sink that wants to know where the record of the next pair starts in its file. Call it before end_pair().
    if sink.offsets != NULL:
        sink.offsets[sink.pending] = offset


cdef inline int end_pairs(Sink sink, size_t count) except -1 nogil:
    # Ends `count` pairs, for which the caller has itself filled `pairs`.
    sink.pending += count
    if sink.pending == BATCH_PAIRS or sink.data.size >= BATCH_BYTES:
        return sink.drain()
    return 0


cdef inline int add_pair(Sink sink, const Key* key, const uint8_t* value, size_t value_size) except -1 nogil:
    # Copies a pair whose bytes have slack behind them.
    cdef size_t start = sink.data.size
    append_padded(&sink.data, key.data, key.size)
    if key.spelling_size:
        append_padded(&sink.data, key.spelling, key.spelling_size)
    append_padded(&sink.data, value, value_size)
    return end_pair(sink, start, key.size, key.spelling_size)


cdef inline Key key_at(Sink sink, size_t index) noexcept nogil:
    cdef const Pair* pair = &sink.pairs[index]
    cdef const uint8_t* data = sink.data.data + pair.start
    return Key(data, pair.key_size, data + pair.key_size, pair.spelling_size)


cdef inline const uint8_t* value_at(Sink sink, size_t index) noexcept nogil:
    cdef const Pair* pair = &sink.pairs[index]
    return sink.data.data + pair.start + pair.key_size + pair.spelling_size
