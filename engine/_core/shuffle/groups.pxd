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
    cdef readonly uint64_t groups, records  # read so far
    cdef readonly bint distinct             # of sorted values that are equal, give only the first

    cdef Segments source
    cdef Order order
    cdef bint started, more, inside  # `more`: the source has a segment; `inside`: it is of this group
    cdef uint64_t left               # values of that segment
    cdef const uint8_t* next
    cdef size_t group_size
    cdef Buffer group, whole_key, sorted_value, last_tail
    cdef uint64_t records_before, most_records  # before this group; of the largest that has ended
    cdef Buffer largest_key                     # that group's key, as a value

    cdef int next_group(self) except -1 nogil  # passes over unread values; 0 at the end
    cdef int next_value(self) except -1 nogil  # 0 at the group's end
    cdef int enter_segment(self) except -1 nogil
    cdef int next_segment(self) except -1 nogil
