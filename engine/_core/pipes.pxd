# The bytes on the pipes of an outside program. Each writer and reader owns its buffer and serves one thread.
from libc.stdint cimport int32_t, uint8_t, uint32_t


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
    TYPED_WRITABLE = 50  # up to 200 they are for applications' own bytes
    TYPED_LIST_END = 255


cdef inline int32_t int32_at(const uint8_t* p) noexcept nogil:
    return <int32_t>(<uint32_t>p[0] << 24 | <uint32_t>p[1] << 16 | <uint32_t>p[2] << 8 | p[3])


cdef inline void store_int32(uint8_t* p, uint32_t number) noexcept nogil:
    p[0], p[1], p[2], p[3] = number >> 24, number >> 16 & 0xff, number >> 8 & 0xff, number & 0xff
