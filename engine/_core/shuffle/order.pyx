cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from engine._core.base.kernels cimport Key, mr_hadoop_hash, mr_hash_bytes
from engine._core.base.memory cimport Buffer, append_byte, free_buffer
from engine._core.codec.keys cimport decode_key, is_text_key, key_as_int, skip_nested_key, unnest_key, value_to_key
from engine._core.codec.values cimport AS_KEY, encode_value

from operator import index

from engine.errors import blame

MAX_PARTITIONS = 65_535

# The seed is fixed, since every process must send a key to the same partition.
cdef uint64_t[2] SEED = [0x243f6a8885a308d3, 0x13198a2e03707344]


cdef class KeyRule:
    def __dealloc__(self):
        free_buffer(&self.scratch)


cdef class Partitioning(KeyRule):
    cdef int partition(self, const Key* key, int count) except -1 nogil:
        cdef int64_t number
        cdef uint32_t code
        if is_text_key(key.data[0]):
            code = mr_hadoop_hash(1, key.data + 1, key.size - 1)
        elif key_as_int(key.data, &number):
            code = <uint32_t>number
        else:
            code = <uint32_t>mr_hash_bytes(key.data, key.size, SEED)
        return (code & 0x7fffffff) % <uint32_t>count

    def choose(self, key, int count):
        """Return the partition of a Python key."""
        from engine._core.codec.keys import key_bytes

        if count < 1:
            raise ValueError("there must be at least one partition")
        cdef bytes encoded = key_bytes(key)
        cdef bytes padded = encoded + bytes(64)
        cdef Key view = Key(padded, len(encoded), NULL, 0)
        return self.partition(&view, count)


@cython.final
cdef class PythonPartitioning(Partitioning):
    """Calls `function(key, count)`."""

    cdef readonly object function

    def __init__(self, function):
        self.function = function

    cdef int partition(self, const Key* key, int count) except -1 nogil:
        with gil:
            plain = decode_key(key, &self.scratch)
            try:
                chosen = index(self.function(plain, count))
                if not 0 <= chosen < count:
                    raise ValueError(f"it chose partition {chosen}, but they go from 0 to {count - 1}")
            except Exception as error:
                raise blame("partitioner", error, key=plain)
            return chosen


cdef class KeySorting(KeyRule):
    cdef int put_sort_key(self, Buffer* out, const Key* key) except -1 nogil:
        with gil:
            raise NotImplementedError


@cython.final
cdef class PythonKeySorting(KeySorting):
    """Orders keys by `function(key)`."""

    cdef readonly object function

    def __init__(self, function):
        self.function = function

    cdef int put_sort_key(self, Buffer* out, const Key* key) except -1 nogil:
        with gil:
            plain = decode_key(key, &self.scratch)
            try:
                self.scratch.size = 0
                encode_value(&self.scratch, self.function(plain), AS_KEY)
                value_to_key(out, self.scratch.data, True)
            except Exception as error:
                raise blame("sort_key", error, key=plain)
            return 0


@cython.final
cdef class Order(KeyRule):
    def __init__(self, int partitions=1, Partitioning partitioning=None, KeySorting sorting=None, sort_values=False):
        if not 1 <= partitions <= MAX_PARTITIONS:
            raise ValueError(f"partitions must be from 1 to {MAX_PARTITIONS:,}")
        self.partitions = partitions
        self.partitioning = Partitioning() if partitioning is None else partitioning
        self.sorting = sorting
        self.sorts_values = sort_values is not False
        self.values_in_keys = sort_values is True
        self.has_prefix = partitions > 1 or sorting is not None

    cdef int put_prefix(self, Buffer* out, const Key* key) except -1 nogil:
        cdef Key whole = key[0]
        cdef int partition
        if self.sorts_values:
            self.scratch.size = 0
            unnest_key(&self.scratch, key.data, skip_nested_key(key.data) - key.data)
            whole.data, whole.size = self.scratch.data, self.scratch.size
        if self.partitions > 1:
            partition = self.partitioning.partition(&whole, self.partitions)
            append_byte(out, partition >> 8)
            append_byte(out, partition & 0xff)
        if self.sorting is not None:
            self.sorting.put_sort_key(out, &whole)
        return 0

    cdef size_t prefix_size(self, const uint8_t* stored) noexcept nogil:
        cdef size_t size = 2 if self.partitions > 1 else 0
        return size if self.sorting is None else skip_nested_key(stored + size) - stored


def partition_start(int partition, int partitions):
    """Return the least stored key of a partition."""
    return int(partition).to_bytes(2, "big") if partitions > 1 else b""
