# Objects become values first, and values become keys, so that each type is taken apart in one place.
#
# 1. A key starts with a tag for its kind, which orders keys of different kinds.
# 2. Every number, whatever its type, is the greatest double that is not above it (csrc/ordered.h), so 1, 1.0 and True
#    are one key. If it is more than that double, two bytes follow for the integers between large doubles, and then
#    EXACT, or ABOVE and digits up to a zero byte.
# 3. Text is UTF-8, whose byte order is that of the characters. Nested text ends with a zero byte, so that a prefix
#    comes first; its own bytes 0 and 1 are escaped.
# 4. A tuple is its fields in nested form, and a zero byte, which is below every tag.
# 5. A Descending is its key in nested form, with every bit inverted.
# 6. Dates and times are big-endian counts.
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, strlen

from engine._core.base.kernels cimport (
    MR_ORDERED_SIZE, MR_SLACK, Key, mr_find_any, mr_get_ordered, mr_load64, mr_load_be64, mr_put_ordered, mr_store_be64,
)
from engine._core.base.memory cimport Buffer, append, append_byte, at_hand, free_buffer, reserve
from engine._core.codec.times cimport (
    A_TIMEDELTA, SECOND, TIME_BYTES, TIMEDELTA, ZONED, Time, load_time, store_time, time_of,
)
from engine._core.codec.values cimport (
    AS_KEY, BYTES, DATE, DATETIME, DESCENDING, FALSE, FLOAT, MAX_NESTING, NONE, STR, TRUE, TUPLE, append_padded,
    append_text, body_at, close_body, decode_next, decode_padded_text, decode_value, encode_value, float_at, int_at,
    is_int, open_body, put_bytes, put_float, put_header, put_int, put_word, skip_value, small_int,
)

cdef enum:
    EXACT = 0
    ABOVE = 1
    ESCAPE = 1  # In nested text, the bytes 0 and 1 are written as ESCAPE and the byte plus one.

    KEY_TIMEDELTA = KEY_DESCENDING + 1  # the days, and then the microseconds
    TIMEDELTA_KEY_BYTES = 17

cdef uint64_t SIGN = <uint64_t>1 << 63


cdef int list_small_ints() except -1:
    cdef uint8_t[1 + MR_ORDERED_SIZE] room
    cdef Buffer key
    cdef int64_t number
    for number in range(<int64_t>SMALL_INTS):
        key = at_hand(room)
        put_any_int_key(&key, number)
        room[7] = key.size
        small_int_keys[number] = mr_load64(room)
    return 0


list_small_ints()


cdef inline int put_ordered(Buffer* out, uint8_t tag, uint64_t word) except -1 nogil:
    cdef uint8_t* p = reserve(out, 9)
    p[0] = tag
    mr_store_be64(p + 1, word)
    out.size += 9
    return 0


cdef inline int put_number(Buffer* out, double floor, unsigned above) except -1 nogil:
    # Starts the key of a number that equals no double. The caller adds EXACT, or ABOVE and digits.
    cdef uint8_t* p = reserve(out, 3 + MR_ORDERED_SIZE)
    p[0] = KEY_NUMBER
    p += 1 + mr_put_ordered(p + 1, floor, True)
    p[0], p[1] = above >> 8, above & 0xff
    out.size = p + 2 - out.data
    return 0


cdef int put_large_int_key(Buffer* out, int64_t number) except -1 nogil:
    cdef double floor = <double>number
    if floor >= INT64_END or <int64_t>floor > number:
        floor = nextafter(floor, -INFINITY)
    if <int64_t>floor == number:
        return put_float_key(out, floor)
    put_number(out, floor, number - <int64_t>floor)
    return append_byte(out, EXACT)


cdef bint key_as_int(const uint8_t* key, int64_t* number) noexcept nogil:
    cdef double floor
    cdef bint above
    if key[0] != KEY_NUMBER:
        return False
    key += 1 + mr_get_ordered(key + 1, 0, &floor, &above)
    if not holds_int(floor) or (above and key[2] == ABOVE):
        return False
    number[0] = <int64_t>floor + (key[0] << 8 | key[1] if above else 0)
    return True


cdef int put_nested_bytes(Buffer* out, uint8_t tag, const uint8_t* data, size_t size) except -1 nogil:
    cdef size_t plain
    append_byte(out, tag)
    while True:
        plain = mr_find_any(data, size, 0, 1, 1, 1)
        append_padded(out, data, plain)
        if plain == size:
            return append_byte(out, 0)
        append_byte(out, ESCAPE)
        append_byte(out, data[plain] + 1)
        data += plain + 1
        size -= plain + 1


cdef int append_unescaped(Buffer* out, const uint8_t* data, size_t size) except -1 nogil:
    cdef size_t plain
    while True:
        plain = mr_find_any(data, size, ESCAPE, ESCAPE, ESCAPE, ESCAPE)
        append_padded(out, data, plain)
        if plain == size:
            return 0
        append_byte(out, data[plain + 1] - 1)
        data += plain + 2
        size -= plain + 2


cdef int nest_key(Buffer* out, const uint8_t* key, size_t size) except -1 nogil:
    if is_text_key(key[0]):
        return put_nested_bytes(out, key[0], key + 1, size - 1)
    return append_padded(out, key, size)


cdef int unnest_key(Buffer* out, const uint8_t* key, size_t size) except -1 nogil:
    if is_text_key(key[0]):
        return append_unescaped(out, key, size - 1)
    return append_padded(out, key, size)


cdef inline void invert(uint8_t* p, size_t size) noexcept nogil:
    cdef size_t i
    for i in range(size):
        p[i] = ~p[i]


cdef int put_time_key(Buffer* out, Time time) except -1 nogil:
    # Returns 1 if it needs a spelling.
    if time.kind != A_TIMEDELTA:
        put_ordered(out, KEY_MOMENT, <uint64_t>(time.count - time.extra * SECOND) ^ SIGN)
        return 1
    put_ordered(out, KEY_TIMEDELTA, <uint64_t><int64_t>time.extra ^ SIGN)
    mr_store_be64(reserve(out, 8), time.count)
    out.size += 8
    return 0


cdef int put_rare_key(Buffer* out, const uint8_t** position, bint nested, int depth) except -1 with gil:
    # Big integers, decimals, datetimes with an unusual zone, and subclasses such as named tuples and enums.
    from engine._core.codec import objects

    cdef Buffer plain = Buffer(NULL, 0, 0)
    cdef const uint8_t* p
    cdef bytes digits
    key = objects.plain_key(decode_next(position))
    if isinstance(key, objects.Inexact):
        put_number(out, key.floor, key.above)
        digits = key.digits
        if digits:
            append_byte(out, ABOVE)
            append(out, PyBytes_AS_STRING(digits), len(digits))
        return append_byte(out, EXACT)
    if isinstance(key, objects.Moment):
        return put_ordered(out, KEY_MOMENT, <uint64_t><int64_t>key.microseconds ^ SIGN)
    try:
        encode_value(&plain, key, AS_KEY)
        p = plain.data
        put_key(out, &p, nested, depth)
    finally:
        free_buffer(&plain)
    return 0


cdef int refuse_nesting() except -1 with gil:
    raise ValueError(f"a key may be nested at most {MAX_NESTING} deep")


cdef int put_key(Buffer* out, const uint8_t** position, bint nested, int depth) except -1 nogil:
    cdef const uint8_t* p = position[0]
    cdef uint8_t tag = p[0]
    cdef size_t size
    cdef int spelled = 0
    if tag == STR or tag == BYTES:
        p = body_at(p, &size)
        position[0] = p + size
        tag = KEY_STR if tag == STR else KEY_BYTES
        if nested:
            return put_nested_bytes(out, tag, p, size)
        put_text_key(out, tag, p, size)
        return 0
    if tag <= DATETIME:
        position[0] = skip_value(p)
        if is_int(tag):
            return put_int_key(out, int_at(p))
        if tag == FLOAT:
            put_float_key(out, float_at(p))
            return holds_int(float_at(p))
        if tag == TRUE or tag == FALSE:
            put_int_key(out, tag == TRUE)
            return 1
        if tag == NONE:
            return append_byte(out, KEY_NONE)
        return put_ordered(out, KEY_DATE if tag == DATE else KEY_DATETIME, mr_load64(p + 1))
    if tag == ZONED or tag == TIMEDELTA:
        position[0] = skip_value(p)
        return put_time_key(out, load_time(tag, body_at(p, &size)))
    if tag != TUPLE and tag != DESCENDING:
        put_rare_key(out, position, nested, depth)
        return 1
    if depth >= MAX_NESTING:
        return refuse_nesting()
    if tag == DESCENDING:
        append_byte(out, KEY_DESCENDING)
        position[0] = p + 1
        size = out.size
        spelled = put_key(out, position, True, depth + 1)
        invert(out.data + size, out.size - size)
        return spelled
    append_byte(out, KEY_TUPLE)
    position[0] = body_at(p, &size)
    while size:
        if is_int(position[0][0]):
            put_int_key(out, int_at(position[0]))
            position[0] = skip_value(position[0])
        else:
            spelled |= put_key(out, position, True, depth + 1)
        size -= 1
    append_byte(out, 0)
    return spelled


cdef int value_to_key(Buffer* out, const uint8_t* value, bint nested) except -1 nogil:
    return put_key(out, &value, nested, 0)


cdef Py_ssize_t put_value_as_key(Buffer* out, const uint8_t* value) except -1 nogil:
    cdef const uint8_t* end = value
    cdef size_t start = out.size
    cdef bint spelled = put_key(out, &end, False, 0)
    cdef size_t size = out.size - start
    if spelled:
        append_padded(out, value, end - value)
    return size


cdef Py_ssize_t encode_any_key(Buffer* out, object key, Buffer* scratch) except -1:
    cdef size_t start = out.size
    if small_int(key) >= 0:
        put_int_key(out, small_int(key))
        return out.size - start
    if type(key) is str:
        append_byte(out, KEY_STR)
        append_text(out, key)
        return out.size - start
    if type(key) is tuple:  # A tuple of small ints need not become a value first.
        append_byte(out, KEY_TUPLE)
        for item in <tuple>key:
            if small_int(item) < 0:
                break
            put_int_key(out, small_int(item))
        else:
            append_byte(out, 0)
            return out.size - start
        out.size = start
    scratch.size = 0
    encode_value(scratch, key, AS_KEY)
    return put_value_as_key(out, scratch.data)


cdef inline const uint8_t* skip_to_end_mark(const uint8_t* p, uint8_t mask) noexcept nogil:
    if not mask:
        return p + strlen(<const char*>p) + 1
    while p[0] != mask:
        p += 1
    return p + 1


cdef const uint8_t* skip_masked(const uint8_t* p, uint8_t mask) noexcept nogil:
    # `mask` is 0xff inside a Descending, whose bytes are inverted.
    cdef uint8_t tag = p[0] ^ mask
    cdef double floor
    cdef bint above
    if tag == KEY_NONE:
        return p + 1
    if is_text_key(tag):
        return skip_to_end_mark(p + 1, mask)
    if tag == KEY_NUMBER:
        p += 1 + mr_get_ordered(p + 1, mask, &floor, &above)
        return skip_to_end_mark(p + 2, mask) if above else p
    if tag == KEY_DESCENDING:
        return skip_masked(p + 1, ~mask)
    if tag != KEY_TUPLE:
        return p + (TIMEDELTA_KEY_BYTES if tag == KEY_TIMEDELTA else 9)
    p += 1
    while p[0] != mask:
        p = skip_masked(p, mask)
    return p + 1


cdef const uint8_t* skip_nested_key(const uint8_t* p) noexcept nogil:
    return skip_masked(p, 0)


cdef int put_escaped_text(Buffer* out, uint8_t tag, const uint8_t* text, size_t size) except -1 nogil:
    cdef size_t i, escapes = 0
    i = mr_find_any(text, size, ESCAPE, ESCAPE, ESCAPE, ESCAPE)
    while i < size:
        escapes += text[i] == ESCAPE
        i += 2 if text[i] == ESCAPE else 1
    put_header(out, tag, size - escapes)
    return append_unescaped(out, text, size) if escapes else append_padded(out, text, size)


cdef int put_descending(Buffer* out, const uint8_t* inverted, size_t size) except -1 nogil:
    cdef uint8_t[256] short_key
    if size > sizeof(short_key) - MR_SLACK:
        return put_long_descending(out, inverted, size)
    memcpy(short_key, inverted, size)
    invert(short_key, size)
    put_nested_value(out, short_key)
    return 0


cdef int put_long_descending(Buffer* out, const uint8_t* inverted, size_t size) except -1 with gil:
    cdef Buffer key = Buffer(NULL, 0, 0)
    try:
        append(&key, inverted, size)
        invert(key.data, size)
        put_nested_value(out, key.data)
    finally:
        free_buffer(&key)
    return 0


cdef inline const uint8_t* put_number_value(Buffer* out, const uint8_t* p) except NULL nogil:
    # A number that is neither an int64 nor a double has only its spelling, and here gives its floor.
    cdef double floor
    cdef bint above
    p += mr_get_ordered(p, 0, &floor, &above)
    if holds_int(floor) and not (above and p[2] == ABOVE):
        put_int(out, <int64_t>floor + (p[0] << 8 | p[1] if above else 0))
    else:
        put_float(out, floor)
    return skip_to_end_mark(p + 2, 0) if above else p


cdef const uint8_t* put_nested_value(Buffer* out, const uint8_t* p) except NULL nogil:
    # Appends the value of a key that needs no spelling, and returns the position after the key.
    cdef const uint8_t* end
    cdef uint8_t tag = p[0]
    cdef size_t start, count = 0
    cdef Time time
    if tag == KEY_NUMBER:
        return put_number_value(out, p + 1)
    if tag == KEY_TUPLE:
        start, p = open_body(out, TUPLE), p + 1
        while p[0]:
            p = put_number_value(out, p + 1) if p[0] == KEY_NUMBER else put_nested_value(out, p)
            count += 1
        close_body(out, start, count)
        return p + 1
    end = skip_nested_key(p)
    if is_text_key(tag):
        put_escaped_text(out, STR if tag == KEY_STR else BYTES, p + 1, end - p - 2)
    elif tag == KEY_NONE:
        append_byte(out, NONE)
    elif tag == KEY_DESCENDING:
        append_byte(out, DESCENDING)
        put_descending(out, p + 1, end - p - 1)
    elif tag == KEY_TIMEDELTA:
        put_header(out, TIMEDELTA, TIME_BYTES)
        time = time_of(A_TIMEDELTA, mr_load_be64(p + 9), <int64_t>(mr_load_be64(p + 1) ^ SIGN))
        out.size = store_time(reserve(out, TIME_BYTES), time) - out.data
    else:
        put_word(out, DATE if tag == KEY_DATE else DATETIME, mr_load_be64(p + 1))
    return end


cdef int key_to_value(Buffer* out, const Key* key) except -1 nogil:
    if key.spelling_size:
        return append_padded(out, key.spelling, key.spelling_size)
    if is_text_key(key.data[0]):
        return put_bytes(out, STR if key.data[0] == KEY_STR else BYTES, key.data + 1, key.size - 1)
    put_nested_value(out, key.data)
    return 0


cdef object decode_key(const Key* key, Buffer* scratch):
    if key.spelling_size:
        return decode_value(key.spelling)
    if key.data[0] == KEY_STR:
        return decode_padded_text(key.data + 1, key.size - 1)
    scratch.size = 0
    key_to_value(scratch, key)
    return decode_value(scratch.data)


def key_bytes(key):
    """The compared bytes of a key: equal for equal keys, and ordered as the keys are."""
    cdef Buffer out = Buffer(NULL, 0, 0), scratch = Buffer(NULL, 0, 0)
    try:
        size = encode_key(&out, key, &scratch)
        return PyBytes_FromStringAndSize(<const char*>out.data, size)
    finally:
        free_buffer(&out)
        free_buffer(&scratch)
