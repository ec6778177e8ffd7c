# The key codec: bytes that are equal when keys are equal, and whose memcmp order is the keys' order.
# Where they would not give the user's own object back (True, 1.0, a Decimal), its value encoding travels beside
# them as the key's spelling. Callers own every buffer, and a Key only borrows.
#
# A whole key that is a str or bytes is its tag and its bytes. Every other key, and a str or bytes in *nested* form,
# marks its own end, so that more may follow it.
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from engine._core.base.kernels cimport MR_ORDERED_SIZE, Key, mr_copy, mr_likely, mr_put_ordered, mr_store64
from engine._core.base.memory cimport Buffer, reserve
from engine._core.codec.values cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_IS_COMPACT_ASCII


cdef enum:
    # Keys of different kinds sort in the order of these tags. A zero byte ends a tuple.
    KEY_NONE = 1
    KEY_NUMBER
    KEY_STR
    KEY_BYTES
    KEY_DATE
    KEY_DATETIME
    KEY_MOMENT  # This is a datetime with a time zone.
    KEY_TUPLE
    KEY_DESCENDING

    SMALL_INTS = 4096

cdef extern from *:
    const double INT64_END "0x1p63"

cdef uint64_t[SMALL_INTS] small_int_keys  # Each key has its size in its last byte. They are made when the module loads.


# Each of these appends to `out`, which is not the buffer that it reads.
# It returns 1 if the key needs a spelling.
cdef int value_to_key(Buffer* out, const uint8_t* value, bint nested) except -1 nogil
cdef int key_to_value(Buffer* out, const Key* key) except -1 nogil
cdef int put_large_int_key(Buffer* out, int64_t number) except -1 nogil
cdef int put_nested_bytes(Buffer* out, uint8_t tag, const uint8_t* data, size_t size) except -1 nogil
cdef int nest_key(Buffer* out, const uint8_t* key, size_t size) except -1 nogil
cdef int unnest_key(Buffer* out, const uint8_t* key, size_t size) except -1 nogil

cdef const uint8_t* skip_nested_key(const uint8_t* p) noexcept nogil
cdef bint key_as_int(const uint8_t* key, int64_t* number) noexcept nogil  # It returns whether the key equals an int64.
cdef object decode_key(const Key* key, Buffer* scratch)

# These append the key and then its spelling, if it needs one, and return the key's size.
cdef Py_ssize_t put_value_as_key(Buffer* out, const uint8_t* value) except -1 nogil
cdef Py_ssize_t encode_any_key(Buffer* out, object key, Buffer* scratch) except -1


cdef inline Py_ssize_t encode_key(Buffer* out, object key, Buffer* scratch) except -1:
    cdef size_t size
    cdef uint8_t* p
    if type(key) is not str or not PyUnicode_IS_COMPACT_ASCII(key):
        return encode_any_key(out, key, scratch)
    size = PyUnicode_GET_LENGTH(key)
    p = reserve(out, size + 1)
    p[0] = KEY_STR
    memcpy(p + 1, PyUnicode_DATA(key), size)
    out.size += size + 1
    return size + 1


cdef inline int put_int_key(Buffer* out, int64_t number) except -1 nogil:
    if <uint64_t>number < SMALL_INTS:
        mr_store64(reserve(out, 8), small_int_keys[number])
        out.size += small_int_keys[number] >> 56
        return 0
    return put_any_int_key(out, number)


cdef inline int put_any_int_key(Buffer* out, int64_t number) except -1 nogil:
    if not mr_likely(<uint64_t>number + (<uint64_t>1 << 53) <= <uint64_t>1 << 54):  # Past 2^53 it may equal no double.
        return put_large_int_key(out, number)
    return put_float_key(out, <double>number)


cdef inline int put_float_key(Buffer* out, double number) except -1 nogil:
    # A float that holds_int() needs a spelling.
    cdef uint8_t* p = reserve(out, 1 + MR_ORDERED_SIZE)
    p[0] = KEY_NUMBER
    out.size += 1 + mr_put_ordered(p + 1, number, False)
    return 0


cdef inline bint holds_int(double number) noexcept nogil:
    return -INT64_END <= number < INT64_END and <double><int64_t>number == number


cdef inline Py_ssize_t put_text_key(Buffer* out, uint8_t tag, const uint8_t* text, size_t size) except -1 nogil:
    # `tag` is KEY_STR or KEY_BYTES, and `text` has slack behind it. Returns the key's size.
    cdef uint8_t* p = reserve(out, size + 1)
    p[0] = tag
    mr_copy(p + 1, text, size)
    out.size += size + 1
    return size + 1


cdef inline bint is_text_key(uint8_t tag) noexcept nogil:
    return tag == KEY_STR or tag == KEY_BYTES
