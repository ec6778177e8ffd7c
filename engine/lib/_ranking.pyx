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


cdef inline int put_pair(Sink out, const uint8_t* key, const uint8_t* value) except -1 nogil:
    # Both are encoded as values.
    cdef size_t start = out.data.size, size = put_value_as_key(&out.data, key)
    cdef size_t spelling_size = out.data.size - start - size
    append_padded(&out.data, value, skip_value(value) - value)
    return end_pair(out, start, size, spelling_size)


@cython.final
cdef class ValuesAsKeys(Sink):
    """(key, value) becomes (value, None)."""

    cdef Sink out

    def __init__(self, meter, Sink out not None):
        self.out = out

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
cdef class Ranker(Sink):
    """(key, value) becomes a key that sorts by the value and then the key.

    With a `limit`, it drops the pairs that it knows to be behind that many others.
    """

    cdef Sink out
    cdef bint descending
    cdef Py_ssize_t limit  # It is -1 if every pair is wanted.
    cdef list leaders      # These keys were let pass, and may still be among the first `limit`.
    cdef bytes cutoff      # No key after this one can be among the first. It is None until that is known.
    cdef const uint8_t* cutoff_data
    cdef size_t cutoff_size

    def __init__(self, meter, Sink out not None, bint descending, limit):
        self.out = out
        self.descending = descending
        # Keeping track of very many leaders would cost more memory than it saves time.
        self.limit = -1 if limit is None or not 0 < limit <= 100_000 else limit
        self.leaders = []

    cdef int consume(self) except -1 nogil:
        cdef Buffer* out = &self.out.data
        cdef size_t i, start, size, spelling_size
        cdef Key key
        for i in range(self.pending):
            self.scratch.size = 0
            put_header(&self.scratch, TUPLE, 2)
            if self.descending:
                append_byte(&self.scratch, DESCENDING)
            append_padded(&self.scratch, value_at(self, i), self.pairs[i].value_size)
            key = key_at(self, i)
            key_to_value(&self.scratch, &key)

            start = out.size
            size = put_value_as_key(out, self.scratch.data)
            if self.cutoff_size and mr_compare(out.data + start, size, self.cutoff_data, self.cutoff_size) >= 0:
                out.size = start
                continue
            if self.limit >= 0 and size <= 256:
                self.note_leader(out.data + start, size)
            spelling_size = out.size - start - size
            if spelling_size:  # The spelling becomes the value too, since each pair keeps its own.
                append_padded(out, self.scratch.data, spelling_size)
            else:
                append_byte(out, NONE)
            end_pair(self.out, start, size, spelling_size)
        return 0

    cdef int note_leader(self, const uint8_t* key, size_t size) except -1 with gil:
        self.leaders.append(PyBytes_FromStringAndSize(<const char*>key, size))
        if len(self.leaders) >= 2 * self.limit + 64:
            self.leaders.sort()
            del self.leaders[self.limit:]
            self.cutoff = self.leaders[self.limit - 1]
            self.cutoff_data, self.cutoff_size = self.cutoff, len(self.cutoff)
        return 0


@cython.final
cdef class Unranker(Sink):
    """Gives back the pairs that a Ranker took; only the first `limit`, unless that is None."""

    cdef Sink out
    cdef bint descending
    cdef uint64_t left

    def __init__(self, meter, Sink out not None, bint descending, limit):
        self.out = out
        self.descending = descending
        self.left = ~<uint64_t>0 if limit is None else limit

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* value
        cdef size_t i, size
        cdef Key ranked
        for i in range(min(self.pending, <size_t>self.left)):
            value = value_at(self, i)
            if value[0] == NONE:
                self.scratch.size = 0
                ranked = key_at(self, i)
                ranked.spelling_size = 0  # The spelling would be that of an earlier pair with an equal key.
                key_to_value(&self.scratch, &ranked)
                value = self.scratch.data
            value = body_at(value, &size) + self.descending
            put_pair(self.out, skip_value(value), value)
            self.left -= 1
        return 0


@cython.final
cdef class StableRanker(Sink):
    """(key, value) becomes (value, key), so that pairs with equal values stay in input order and are never compared."""

    cdef Sink out
    cdef bint descending

    def __init__(self, meter, Sink out not None, bint descending):
        self.out = out
        self.descending = descending

    cdef int consume(self) except -1 nogil:
        cdef Buffer* out = &self.out.data
        cdef size_t i, start, size, spelling_size
        cdef Key key
        for i in range(self.pending):
            self.scratch.size = 0
            if self.descending:
                append_byte(&self.scratch, DESCENDING)
            append_padded(&self.scratch, value_at(self, i), self.pairs[i].value_size)
            start = out.size
            size = put_value_as_key(out, self.scratch.data)
            spelling_size = out.size - start - size
            if spelling_size:  # Each pair keeps its own spelling, in a list, which no key can be taken for.
                put_header(out, LIST, 2)
                append_padded(out, value_at(self, i), self.pairs[i].value_size)
            key = key_at(self, i)
            key_to_value(out, &key)
            end_pair(self.out, start, size, spelling_size)
        return 0


@cython.final
cdef class StableUnranker(Sink):
    """Gives back the pairs that a StableRanker took."""

    cdef Sink out
    cdef bint descending

    def __init__(self, meter, Sink out not None, bint descending):
        self.out = out
        self.descending = descending

    cdef int consume(self) except -1 nogil:
        cdef const uint8_t* value
        cdef const uint8_t* key
        cdef size_t i, size
        cdef Key rank, decoded = Key(NULL, 0, NULL, 0)  # `decoded` is the key whose value is in `scratch`.
        for i in range(self.pending):
            key = value_at(self, i)
            if key[0] == LIST:
                value = body_at(key, &size)
                key = skip_value(value)
            else:
                rank = key_at(self, i)
                rank.spelling_size = 0  # The spelling would be that of an earlier pair with an equal value.
                if rank.size != decoded.size or not mr_equal(rank.data, decoded.data, rank.size):
                    self.scratch.size, decoded = 0, rank
                    key_to_value(&self.scratch, &rank)
                value = self.scratch.data + self.descending
            put_pair(self.out, key, value)
        return 0
