# What the reader and the writer of SequenceFiles share: Hadoop's kinds of value, and its integers, which are
# big-endian. Callers own every buffer.
from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t

from engine._core.base.memory cimport Buffer, append_byte, reserve


cdef enum WritableKind:
    # These are in the order of CLASSES in engine/formats/sequence/writables.py.
    TEXT
    RAW_BYTES
    NOTHING
    BOOLEAN
    BYTE
    SHORT
    INT
    LONG
    VINT
    VLONG
    SINGLE
    DOUBLE
    UNDECIDED

cdef enum:
    SYNC_SIZE = 16
    MARKER_SIZE = 20  # A marker is an int32 of -1, and then the file's sync bytes.


cdef inline size_t fixed_size(WritableKind kind) noexcept nogil:
    # Returns the size of a kind that is neither text, bytes nor a vint.
    if kind == LONG or kind == DOUBLE:
        return 8
    if kind == INT or kind == SINGLE:
        return 4
    return 2 if kind == SHORT else kind != NOTHING


cdef inline int64_t signed_at(const uint8_t* p, size_t size) noexcept nogil:
    # `size` is from 1 to 8.
    cdef uint64_t bits = <uint64_t><int64_t><int8_t>p[0]
    cdef size_t i
    for i in range(1, size):
        bits = bits << 8 | p[i]
    return <int64_t>bits


cdef inline int put_big_endian(Buffer* out, uint64_t bits, size_t size) except -1 nogil:
    cdef uint8_t* p = reserve(out, size)
    cdef size_t i
    for i in range(size):
        p[i] = <uint8_t>(bits >> 8 * (size - 1 - i))
    out.size += size
    return 0


cdef inline size_t vint_size(uint8_t first) noexcept nogil:
    cdef int lead = <int8_t>first
    return 1 if lead >= -112 else (-119 if lead < -120 else -111) - lead


cdef inline int64_t vint_at(const uint8_t* p) noexcept nogil:
    # It reads vint_size(p[0]) bytes.
    cdef size_t i, size = vint_size(p[0])
    cdef uint64_t bits = 0
    if size == 1:
        return <int8_t>p[0]
    for i in range(1, size):
        bits = bits << 8 | p[i]
    return <int64_t>(~bits if <int8_t>p[0] < -120 else bits)


cdef inline int put_vint(Buffer* out, int64_t number) except -1 nogil:
    if -112 <= number <= 127:
        return append_byte(out, <uint8_t>number)
    cdef uint64_t bits = <uint64_t>(~number if number < 0 else number)
    cdef int size = 1
    while size < 8 and bits >> 8 * size:
        size += 1
    append_byte(out, <uint8_t>((-120 if number < 0 else -112) - size))
    return put_big_endian(out, bits, size)
