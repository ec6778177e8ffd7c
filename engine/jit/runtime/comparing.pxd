# Equality, order and hashes of values, as Python has them. Nothing here allocates or keeps a pointer.
from libc.stdint cimport uint64_t

from .tagged cimport Value


cdef enum:
    UNSURE = 2  # Only Python can tell, as for a NaN, an OBJECT, or kinds that have no order.


cdef int equality(Value a, Value b, int depth) noexcept  # 1, 0 or UNSURE.
cdef int order(Value a, Value b, int depth) noexcept  # -1, 0, 1 or UNSURE.
cdef bint find_hash(Value key, uint64_t* found, int depth) noexcept  # False if it cannot be a key of a Table.
