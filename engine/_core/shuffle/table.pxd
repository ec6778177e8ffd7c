# The hash table in front of the sort buffer: it groups pairs, so that a key that repeats is sorted only once.
# It owns its regions and serves one thread.
#
# A slot names a group, and groups lie in the order in which their keys came. A group folds its first values in place,
# as its InlineFold says. From the first value that does not suit that, its values are *deferred*: they go to a log,
# which flush() sorts by group. So a group's folded values always came before its deferred ones.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from engine._core.base.kernels cimport Segment
from engine._core.base.memory cimport Buffer, Region
from engine._core.shuffle.folds cimport Fold, InlineFold
from engine._core.shuffle.sort_buffer cimport SortBuffer
from engine._core.sinks.sink cimport Sink


cdef enum FoldedKind:
    INTS
    FLOATS
    TUPLES  # These are short tuples of ints.


cdef struct Group:
    # A key of up to 15 bytes is in `low` and `high` itself, with its size in the last byte. For a longer key, `low` is
    # the hash and `high` is LONG_KEY plus the key's offset in `long_keys`.
    uint64_t low
    uint64_t high
    int64_t number  # This is the result of the inline fold: an int, or the bits of a float.
    uint32_t folded_count  # That many values were folded in place.
    uint32_t deferred_bytes  # The group's values take that many bytes of the log.


@cython.final
cdef class GroupTable:
    cdef Region slots  # Each is a uint32_t: eight bits of the hash, and the group's index plus one. An empty slot is 0.
    cdef Region groups  # It holds `count` Groups.
    cdef FoldedKind kind  # Only this kind is folded in place. The first value since the last flush chooses it.
    cdef Region sums  # Each group has `width` numbers here: the sums of TUPLES, or what a sum of FLOATS rounded off.
    cdef size_t width
    cdef Region long_keys  # Each is a uint32_t size, and then the key.
    cdef Region log  # Each entry is a group's index as a uint32_t, and then a value.
    cdef Region gathered  # During flush() it holds the log's values, sorted by group.
    cdef Buffer spellings  # Each is a group's index and a size, as uint32_t, and then the spelling. The indexes ascend.
    cdef Buffer folded  # During flush() it holds one group's partial values.
    cdef size_t slot_count  # It is a power of two, and at least SLOTS_PER_GROUP times `count`.
    cdef size_t count, max_groups, long_keys_size, log_size, capacity
    cdef uint64_t pairs  # That many were added since the last flush.
    cdef uint64_t[2] seed  # It is random, so that no input can be made to collide.
    cdef Fold fold  # It is None if the reducer is no fold.
    cdef InlineFold inline_fold
    cdef SortBuffer out

    # It is false if the batch is too large even for an empty table.
    cdef bint can_take(self, Sink batch) noexcept nogil
    cdef int add(self, Sink batch) except -1 nogil  # It adds the pending pairs. The table must not be full.
    cdef bint is_full(self) noexcept nogil
    # It moves every group to `out`. After the last, the table is unusable.
    cdef int flush(self, bint last) except -1 nogil
    cdef void choose_kind(self, const uint8_t* value) noexcept nogil
    cdef int put_inline_result(self, size_t index) except -1 nogil
    cdef int resize(self, size_t slot_count) except -1 nogil
    cdef void sort_log(self) noexcept nogil
    cdef void release_excess(self) noexcept nogil
    cdef int put_repeats(self, Segment* segment, uint8_t value) except -1 nogil
    cdef int put_deferred(self, Segment* segment, const uint8_t* values, size_t size) except -1 nogil
    cdef int put_folded(self, Segment* segment, const uint8_t* values, size_t size) except -1 nogil
