# Where a key goes: its partition and its place there. Both are written before the key, so one byte order covers all:
#
#   stored key = [partition, 2 bytes] [sort key, nested] key
#   stored key = [partition, 2 bytes] [sort key, nested] key, nested, [the value's sort key]   when values are sorted
#
# The part before the value's sort key is the *group*. Each object owns its scratch buffer and serves one thread.
cimport cython
from libc.stdint cimport uint8_t

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer


cdef class KeyRule:
    cdef Buffer scratch


cdef class Partitioning(KeyRule):
    # The base class is the hash partitioner.
    cdef int partition(self, const Key* key, int count) except -1 nogil  # `count` is the number of partitions.


cdef class KeySorting(KeyRule):
    cdef int put_sort_key(self, Buffer* out, const Key* key) except -1 nogil  # It appends one nested key.


@cython.final
cdef class Order(KeyRule):
    cdef readonly int partitions
    cdef Partitioning partitioning
    cdef KeySorting sorting  # It is None unless the job has a sort_key.
    cdef readonly bint sorts_values
    cdef bint values_in_keys  # A stored None stands for the value that the stored key ends with.
    cdef bint has_prefix  # Stored keys start with a partition or a sort key.

    cdef int put_prefix(self, Buffer* out, const Key* key) except -1 nogil  # `key` is a stored key that lacks it.
    cdef size_t prefix_size(self, const uint8_t* stored) noexcept nogil
