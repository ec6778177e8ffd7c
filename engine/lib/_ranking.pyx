"""Sinks that move a pair's value into its key and back, so that the shuffle sorts by value."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key, mr_compare, mr_equal
from engine._core.base.memory cimport Buffer, append_byte
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR, key_to_value, put_text_key, put_value_as_key
from engine._core.codec.values cimport (
    A_NONE, DESCENDING, LIST, NONE, TUPLE, append_padded, body_at, put_header, skip_value,
)
from engine._core.sinks.sink cimport Records, Sink, Span, end_pair, key_at, value_at

cdef enum:
    # Keeping track of more leaders, or of longer ones, would cost more memory than it saves time.
    MAX_LEADERS = 100_000
    MAX_LEADER_BYTES = 256


cdef inline int put_pair(Sink out, const uint8_t* key, const uint8_t* value) except -1 nogil:
    # Both are encoded as values.
    cdef size_t start = out.data.size, size = put_value_as_key(&out.data, key)
    cdef size_t spelling_size = out.data.size - start - size
    append_padded(&out.data, value, skip_value(value) - value)
    return end_pair(out, start, size, spelling_size)


cdef class RankingSink(Sink):
    """The base of the sinks here. Each changes its pairs and puts them into `out`."""

    cdef Sink out
    cdef bint descending
    cdef uint64_t limit  # Only this many pairs are wanted. An Unranker counts it down.

    def __init__(self, meter, Sink out not None, bint descending=False, limit=None):
        self.out, self.descending, self.limit = out, descending, ~<uint64_t>0 if limit is None else limit

    cdef inline int append_rank(self, size_t index) except -1 nogil:
        # Appends to `scratch` what that pair is to be sorted by.
        if self.descending:
            append_byte(&self.scratch, DESCENDING)
        return append_padded(&self.scratch, value_at(self, index), self.pairs[index].value_size)

    cdef inline const uint8_t* decode_rank(self, Key rank) except NULL nogil:
        # Returns the key as a value, in `scratch`. Its spelling is ignored, since it may be an earlier equal key's.
        self.scratch.size = rank.spelling_size = 0
        key_to_value(&self.scratch, &rank)
        return self.scratch.data


@cython.final
cdef class ValuesAsKeys(RankingSink):
    """(key, value) becomes (value, None)."""

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef uint8_t tag = KEY_STR if records.is_text else KEY_BYTES
        cdef const Span* span
        cdef size_t i, start
        self.drain()
        for i in range(records.count):
            span, start = &records.spans[i], self.out.data.size
            put_text_key(&self.out.data, tag, records.data + span.start, span.size)
            append_byte(&self.out.data, NONE)
            end_pair(self.out, start, span.size + 1, 0)
        return 0

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        for i in range(self.pending):
            put_pair(self.out, value_at(self, i), A_NONE)
        return 0


@cython.final
cdef class Ranker(RankingSink):
    """(key, value) becomes a key that sorts by the value and then the key.

    With a `limit`, it drops the pairs that it knows to be behind that many others.
    """

    cdef list leaders  # These are the keys that it let pass and that may still be among the first.
    cdef bytes cutoff  # No key after this one can be among the first. It is None until that is known.
    cdef const uint8_t* cutoff_data
    cdef size_t cutoff_size

    def __cinit__(self, *args, **options):
        self.leaders = []

    cdef int consume(self) except -1 nogil:
        cdef Buffer* out = &self.out.data
        cdef size_t i, start, size, spelling_size
        cdef Key key
        for i in range(self.pending):
            self.scratch.size = 0
            put_header(&self.scratch, TUPLE, 2)
            self.append_rank(i)
            key = key_at(self, i)
            key_to_value(&self.scratch, &key)

            start = out.size
            size = put_value_as_key(out, self.scratch.data)
            if self.cutoff_size and mr_compare(out.data + start, size, self.cutoff_data, self.cutoff_size) >= 0:
                out.size = start
                continue
            if 0 < self.limit <= MAX_LEADERS and size <= MAX_LEADER_BYTES:
                self.note_leader(out.data + start, size)
            spelling_size = out.size - start - size
            if spelling_size:  # The spelling is the value too, since each pair has to keep its own.
                append_padded(out, self.scratch.data, spelling_size)
            else:
                append_byte(out, NONE)
            end_pair(self.out, start, size, spelling_size)
        return 0

    cdef int note_leader(self, const uint8_t* key, size_t size) except -1 with gil:
        self.leaders.append(PyBytes_FromStringAndSize(<const char*>key, size))
        if <size_t>len(self.leaders) >= 2 * self.limit + 64:
            self.leaders.sort()
            del self.leaders[self.limit:]
            self.cutoff = self.leaders[self.limit - 1]
            self.cutoff_data, self.cutoff_size = self.cutoff, len(self.cutoff)
        return 0


@cython.final
cdef class Unranker(RankingSink):
    """Gives back the pairs that a Ranker took; only the first `limit`, unless that is None."""

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* value
        cdef size_t i, size
        for i in range(min(self.pending, <size_t>self.limit)):
            value = value_at(self, i)
            if value[0] == NONE:
                value = self.decode_rank(key_at(self, i))
            value = body_at(value, &size) + self.descending
            put_pair(self.out, skip_value(value), value)
            self.limit -= 1
        return 0


@cython.final
cdef class StableRanker(RankingSink):
    """(key, value) becomes (value, key), so that pairs with equal values stay in input order and are never compared."""

    cdef int consume(self) except -1 nogil:
        cdef Buffer* out = &self.out.data
        cdef size_t i, start, size, spelling_size
        cdef Key key
        for i in range(self.pending):
            self.scratch.size = 0
            self.append_rank(i)
            start = out.size
            size = put_value_as_key(out, self.scratch.data)
            spelling_size = out.size - start - size
            if spelling_size:  # Each pair keeps its own spelling, in a list, which cannot be taken for a key.
                put_header(out, LIST, 2)
                append_padded(out, value_at(self, i), self.pairs[i].value_size)
            key = key_at(self, i)
            key_to_value(out, &key)
            end_pair(self.out, start, size, spelling_size)
        return 0


@cython.final
cdef class StableUnranker(RankingSink):
    """Gives back the pairs that a StableRanker took."""

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* value
        cdef const uint8_t* key
        cdef size_t i, size
        cdef Key rank, decoded = Key(NULL, 0, NULL, 0)  # The value of `decoded` is in `scratch`.
        for i in range(self.pending):
            key = value_at(self, i)
            if key[0] == LIST:
                value = body_at(key, &size)
                key = skip_value(value)
            else:
                rank = key_at(self, i)
                if rank.size != decoded.size or not mr_equal(rank.data, decoded.data, rank.size):
                    decoded = rank
                    self.decode_rank(rank)
                value = self.scratch.data + self.descending
            put_pair(self.out, key, value)
        return 0
