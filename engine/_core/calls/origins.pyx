"""Traces a failure in a batch of encoded pairs back to its pair, and to the record that the pair came from."""
cimport cython
from libc.stdint cimport int64_t

from engine._core.base.kernels cimport Key
from engine._core.codec.keys cimport decode_key
from engine._core.codec.values cimport decode_value
from engine._core.sinks.sink cimport BATCH_PAIRS, Sink, add_pair, key_at, value_at


@cython.final
cdef class Origins(Sink):
    """Passes pairs on to `out`, and notes the offset of the record behind each pair that waits there."""

    cdef Sink out
    cdef int64_t[BATCH_PAIRS] own_offsets, passed_offsets  # These are for the pairs that wait here, and in `out`.

    def __init__(self, meter, Sink out not None):
        cdef size_t i
        self.out, self.offsets = out, self.own_offsets
        for i in range(<size_t>BATCH_PAIRS):
            self.own_offsets[i] = -1

    cpdef int put(self, key, value) except -1:
        if self.pending:
            self.drain()
        self.passed_offsets[self.out.pending % BATCH_PAIRS] = self.meter.offset
        return self.out.put(key, value)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            self.passed_offsets[self.out.pending % BATCH_PAIRS], self.own_offsets[i] = self.own_offsets[i], -1
            key = key_at(self, i)
            add_pair(self.out, &key, value_at(self, i), self.pairs[i].value_size)
        return 0

    def offset_of(self, size_t index):
        """The offset for that one of `waiting_pairs(out)`, or None if it is not known."""
        return self.passed_offsets[index] if index < self.out.pending and self.passed_offsets[index] >= 0 else None


def waiting_pairs(Sink sink not None):
    """The pairs in the sink's batch. A batch that failed stays until it is discarded."""
    cdef size_t i
    cdef Key key
    pairs = []
    for i in range(sink.pending):
        key = key_at(sink, i)
        pairs.append((decode_key(&key, &sink.scratch), decode_value(value_at(sink, i))))
    return pairs
