# Values as Java prints Hadoop's classes. Each function appends bare text to a buffer that the caller owns.
# `float_text(number, is_single)` is that of engine/formats/sequence/writables.py.
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t
from libc.string cimport strlen

from engine._core.base.digits cimport spell_int
from engine._core.base.memory cimport Buffer, append, reserve
from engine._core.codec.values cimport TRUE, append_padded, body_at, float_at, int_at
from engine.formats.sequence._writables cimport BOOLEAN, NOTHING, RAW_BYTES, SINGLE, TEXT


cdef inline int put_text_form(Buffer* out, const uint8_t* value, int kind, float_text) except -1 nogil:
    # `value` is in the value codec, has slack, lies outside `out`, and is of the type that `kind` stands for.
    cdef size_t size
    if kind <= RAW_BYTES:
        value = body_at(value, &size)
        return append_padded(out, value, size) if kind == TEXT else put_hex(out, value, size, True)
    if kind <= BOOLEAN:
        return put_string(out, "(null)") if kind == NOTHING else put_bool(out, value[0] == TRUE)
    if kind >= SINGLE:
        return put_real(out, float_at(value), kind == SINGLE, float_text)
    return spell_int(out, int_at(value))


cdef inline int put_string(Buffer* out, const char* text) except -1 nogil:
    return append(out, text, strlen(text))


cdef inline int put_bool(Buffer* out, bint truth) except -1 nogil:
    return put_string(out, "true") if truth else put_string(out, "false")


cdef inline int put_real(Buffer* out, double number, bint is_single, float_text) except -1 nogil:
    with gil:
        return put_str(out, float_text(number, is_single))


cdef inline int put_str(Buffer* out, str text) except -1:
    cdef bytes data = text.encode()
    return append(out, PyBytes_AS_STRING(data), len(data))


cdef inline int put_hex(Buffer* out, const uint8_t* data, size_t size, bint spaced) except -1 nogil:
    cdef const char* digits = "0123456789abcdef"
    cdef size_t i, step = 2 + spaced
    cdef uint8_t* p = reserve(out, step * size + 1)
    for i in range(size):
        p[step * i], p[step * i + 1], p[step * i + 2] = digits[data[i] >> 4], digits[data[i] & 15], ord(" ")
    out.size += step * size - (spaced and size > 0)
    return 0
