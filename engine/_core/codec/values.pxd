# The value codec: any picklable object as a tag and a body. Common types have their own tags, so native code can
# read them. The bytes are scratch data, trusted and with no stable format. Callers own every buffer.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memmove

from engine._core.base.kernels cimport (
    MR_MAX_VARINT, MR_SLACK, mr_bits_double, mr_copy, mr_double_bits, mr_get_varint, mr_load32, mr_load64,
    mr_put_varint, mr_store32, mr_store64,
)
from engine._core.base.memory cimport Buffer, append, reserve


cdef extern from "Python.h":
    """
    /* The value of an int of one digit. For any other object, and for some negative ints, it gives -1. */
    static inline long mr_small_int(PyObject *value) {
        if (!PyLong_CheckExact(value)) return -1;
    #if PY_VERSION_HEX >= 0x030C0000
        PyLongObject *number = (PyLongObject *)value;
        return PyUnstable_Long_IsCompact(number) ? (long)PyUnstable_Long_CompactValue(number) : -1;
    #else
        return Py_SIZE(value) == 1 ? (long)((PyLongObject *)value)->ob_digit[0] : Py_SIZE(value) ? -1 : 0;
    #endif
    }
    """
    long small_int "mr_small_int"(object value)
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    void* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)


cdef enum:
    # A tag below NONE is that integer itself.
    NONE = 0x80
    FALSE
    TRUE
    INT32
    INT64
    FLOAT
    DATE        # int64: the ordinal
    DATETIME    # int64: microseconds since the year 1; naive
    DESCENDING  # one value follows
    TUPLE       # a varint count, then the items
    LIST
    DICT        # a varint count, then keys and values in turn
    STR         # from here on: a varint size, then bytes. STR is UTF-8 in which surrogates pass
    BYTES
    DECIMAL
    PICKLE
    FLAT        # an object of flat_objects.py: its label as BYTES, then its fields

    MAX_NESTING = 32


cdef enum Purpose:
    AS_VALUE
    AS_KEY   # NumPy scalars become their Python equals, and types that are no key are an error
    AS_TEXT  # all but numbers, strings, bytes, None and tuples become their str()


cdef uint8_t[1 + MR_SLACK] A_NONE  # This is the encoded None, with slack. It is set when the module loads.


cdef int encode_object(Buffer* out, object value, Purpose purpose) except -1
cdef object decode_next(const uint8_t** position)  # moves the position past the value
cdef const uint8_t* skip_container(const uint8_t* p) noexcept nogil
cdef object decode_text(const uint8_t* p, size_t size)
cdef object decode_padded_text(const uint8_t* p, size_t size)  # quicker, where there is slack
cdef int append_text(Buffer* out, str text) except -1  # its bare bytes, as in a STR


cdef inline int encode_value(Buffer* out, object value, Purpose purpose) except -1:
    # Appends the value. After an error the buffer may hold a part of it.
    cdef long number = small_int(value)
    if number >= 0:
        return put_int(out, number)
    return encode_object(out, value, purpose)


cdef inline object decode_value(const uint8_t* p):
    return decode_next(&p)


cdef inline int put_int(Buffer* out, int64_t number) except -1 nogil:
    cdef uint8_t* p = reserve(out, 9)
    if <uint64_t>number < NONE:
        p[0] = <uint8_t>number
        out.size += 1
    elif number == <int32_t>number:
        p[0] = INT32
        mr_store32(p + 1, <uint32_t>number)
        out.size += 5
    else:
        put_word(out, INT64, <uint64_t>number)
    return 0


cdef inline int put_word(Buffer* out, uint8_t tag, uint64_t word) except -1 nogil:
    cdef uint8_t* p = reserve(out, 9)
    p[0] = tag
    mr_store64(p + 1, word)
    out.size += 9
    return 0


cdef inline int put_float(Buffer* out, double number) except -1 nogil:
    return put_word(out, FLOAT, mr_double_bits(number))


cdef inline int put_header(Buffer* out, uint8_t tag, size_t count) except -1 nogil:
    # Starts a container or sized bytes. The caller adds the items or the bytes.
    cdef uint8_t* p = reserve(out, 1 + MR_MAX_VARINT)
    p[0] = tag
    out.size = mr_put_varint(p + 1, count) - out.data
    return 0


cdef inline size_t open_body(Buffer* out, uint8_t tag) except 0 nogil:
    # Does what put_header() does for a count that is not yet known. Returns where the body starts, for close_body().
    reserve(out, 2)[0] = tag
    out.size += 2
    return out.size


cdef inline int close_body(Buffer* out, size_t start, size_t count) except -1 nogil:
    cdef size_t extra = 0
    while count >> 7 >> 7 * extra:
        extra += 1
    if extra:
        reserve(out, extra)
        memmove(out.data + start + extra, out.data + start, out.size - start)
        out.size += extra
    mr_put_varint(out.data + start - 1, count)
    return 0


cdef inline int put_bytes(Buffer* out, uint8_t tag, const void* data, size_t size) except -1 nogil:
    put_header(out, tag, size)
    return append(out, data, size)


cdef inline int append_padded(Buffer* out, const uint8_t* data, size_t size) except -1 nogil:
    # This is a faster append() for bytes that have slack behind them, as those in any Buffer or Region do.
    mr_copy(reserve(out, size), data, size)
    out.size += size
    return 0


cdef inline bint is_int(uint8_t tag) noexcept nogil:
    return tag < NONE or tag == INT32 or tag == INT64


cdef inline int64_t int_at(const uint8_t* p) noexcept nogil:
    if p[0] < NONE:
        return p[0]
    return <int32_t>mr_load32(p + 1) if p[0] == INT32 else <int64_t>mr_load64(p + 1)


cdef inline double float_at(const uint8_t* p) noexcept nogil:
    return mr_bits_double(mr_load64(p + 1))


cdef inline const uint8_t* body_at(const uint8_t* p, size_t* count) noexcept nogil:
    # Returns where the items or bytes start, and stores how many there are.
    cdef uint64_t number
    p = mr_get_varint(p + 1, &number)
    count[0] = number
    return p


cdef inline const uint8_t* skip_value(const uint8_t* p) noexcept nogil:
    cdef size_t size
    if p[0] <= TRUE:
        return p + 1
    if p[0] <= DATETIME:
        return p + (5 if p[0] == INT32 else 9)
    if p[0] < STR:
        return skip_container(p)
    p = body_at(p, &size)
    return p + size
