# The grouping iterator: sorted segments as keys, each with its values. Every kind of reducer reads this.
# It owns its buffers and serves one thread. `key` lasts until the next group, `value` until the next value.
cimport cython
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport Segments


@cython.final
cdef class Groups:
    cdef Key key
    cdef const uint8_t* value
    cdef size_t value_size
    cdef readonly uint64_t groups, records  # These count the keys and the values that were read so far.
    cdef readonly bint distinct  # Of sorted values that are equal, only the first is given.

    cdef Segments source
    cdef Order order
    cdef bint started
    cdef bint more  # The source has a current segment.
    cdef bint inside  # That segment belongs to the current group.
    cdef uint64_t left  # That segment has this many unread values.
    cdef const uint8_t* next  # It points to the first of them, or is NULL if they are all None.
    cdef Buffer group  # It holds the `group_size` bytes that this group's stored keys start with, and the spelling.
    cdef size_t group_size
    # These serve sorted values only. A stored key's *tail* is what follows the group: the value's sort key.
    cdef Buffer whole_key, sorted_value, last_tail
    cdef uint64_t records_before, max_records  # The first is `records` at this group's start.
    cdef Buffer largest_key  # It is the key, encoded as a value, of the group that had `max_records` values.

    cdef int next_group(self) except -1 nogil  # It passes over unread values, and returns 0 at the end.
    cdef int next_value(self) except -1 nogil  # It returns 0 at the group's end.
    cdef int enter_segment(self) except -1 nogil
    cdef int next_segment(self) except -1 nogil
