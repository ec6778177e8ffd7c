# The hash table in front of the sort buffer: it groups pairs, so that a key that repeats is sorted only once.
# It owns its regions and serves one thread.
#
# A slot names a group, and groups lie in the order in which their keys came. A group takes in its first values
# by the fold's shortcut (with no fold: repeats of one small int, or of None);
# from the first value that does not fit, its values go to a log, which flush() sorts by group.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from engine._core.base.kernels cimport Segment
from engine._core.base.memory cimport Buffer, Region
from engine._core.shuffle.folds cimport Fold, Shortcut
from engine._core.shuffle.sort_buffer cimport SortBuffer
from engine._core.sinks.sink cimport Sink


cdef enum Kind:
    INTS
    FLOATS
    TUPLES  # short ones, of ints


cdef struct Group:
    # A key of up to 15 bytes is here itself, with its size in the last byte. Of a longer key `low` is the hash, and
    # `high` is LONG_KEY and its place in `long_keys`.
    uint64_t low
    uint64_t high
    int64_t number    # the shortcut's result; the bits of a float
    uint32_t taken    # how many values the shortcut took in
    uint32_t logged   # bytes of its values in the log


@cython.final
cdef class Table:
    cdef Region slots      # of uint32_t: eight bits of the hash, and the group's index plus one
    cdef Region groups     # of Group
    cdef Kind kind         # of the values that the shortcut takes: that of the first since the last flush
    cdef Region sums       # `width` words for each group: the sums of TUPLES, or what a sum of FLOATS rounded off
    cdef size_t width
    cdef Region long_keys  # each a uint32_t size, then bytes
    cdef Region log        # each a uint32_t group, then a value
    cdef Region gathered   # the log's values by group, during flush()
    cdef Buffer spellings  # each a uint32_t group and size, then bytes
    cdef Buffer folded
    cdef size_t slot_count, count, most_groups, long_keys_size, log_size, capacity
    cdef uint64_t pairs    # since the last flush
    cdef uint64_t[2] seed
    cdef Fold fold         # or None
    cdef Shortcut shortcut
    cdef SortBuffer out

    cdef bint can_take(self, Sink batch) noexcept nogil  # false if the batch is too large even for an empty table
    cdef int add(self, Sink batch) except -1 nogil       # the pending pairs; the table must not be full
    cdef bint is_full(self) noexcept nogil
    cdef int flush(self, bint last) except -1 nogil      # moves every group to `out`; after the last, it is unusable
    cdef void choose_kind(self, const uint8_t* value) noexcept nogil
    cdef int put_taken(self, size_t index) except -1 nogil
    cdef int resize(self, size_t slot_count) except -1 nogil
    cdef void gather(self) noexcept nogil
    cdef void release_excess(self) noexcept nogil
    cdef int put_repeats(self, Segment* segment, uint8_t value) except -1 nogil
    cdef int put_logged(self, Segment* segment, const uint8_t* values, size_t size) except -1 nogil
    cdef int put_folded(self, Segment* segment, const uint8_t* values, size_t size) except -1 nogil
