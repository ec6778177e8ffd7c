# The bytes on the pipes of an outside program. Each writer and reader owns its buffer and serves one thread.
from libc.stdint cimport int32_t, uint8_t, uint32_t

from engine._core.base.kernels cimport Key, mr_likely
from engine._core.codec.keys cimport KEY_BYTES
from engine._core.codec.values cimport BYTES, body_at
from engine._core.sinks.sink cimport Sink, key_at, value_at


cdef enum:
    # The type codes of typedbytes.
    TYPED_BYTES
    TYPED_BYTE
    TYPED_BOOL
    TYPED_INT
    TYPED_LONG
    TYPED_FLOAT
    TYPED_DOUBLE
    TYPED_STRING
    TYPED_VECTOR
    TYPED_LIST
    TYPED_MAP
    TYPED_WRITABLE = 50  # The codes from here to 200 are for applications' own bytes.
    TYPED_LIST_END = 255


cdef struct BytesPair:
    # The bytes are borrowed from a sink's batch, so both sides have slack.
    const uint8_t* key
    size_t key_size
    const uint8_t* value
    size_t value_size


cdef inline int bytes_pair_at(Sink sink, size_t index, BytesPair* pair) except -1 nogil:
    cdef Key key = key_at(sink, index)
    cdef const uint8_t* value = value_at(sink, index)
    if key.data[0] != KEY_BYTES or value[0] != BYTES:
        with gil:
            raise TypeError("a key and its value must both be bytes here")
    pair.key, pair.key_size = key.data + 1, key.size - 1
    pair.value = body_at(value, &pair.value_size)
    return 0


cdef inline size_t text_size(size_t size) noexcept nogil:
    # Returns how many bytes Hadoop's Text of that size takes: a vint, and then the bytes.
    return size + 1 if mr_likely(size < 128) else size + 2 + (size >= 1 << 8) + (size >= 1 << 16) + (size >= 1 << 24)


cdef inline int32_t int32_at(const uint8_t* p) noexcept nogil:
    return <int32_t>(<uint32_t>p[0] << 24 | <uint32_t>p[1] << 16 | <uint32_t>p[2] << 8 | p[3])


cdef inline void store_int32(uint8_t* p, uint32_t number) noexcept nogil:
    p[0], p[1], p[2], p[3] = number >> 24, number >> 16 & 0xff, number >> 8 & 0xff, number & 0xff
