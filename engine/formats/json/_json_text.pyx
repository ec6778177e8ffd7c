from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

from engine._core.base.digits cimport spell_int, spell_usual_float
from engine._core.base.kernels cimport mr_equal, mr_likely, mr_load32
from engine._core.base.memory cimport Buffer, append, append_byte
from engine._core.codec.values cimport (
    DESCENDING, FALSE, FLOAT, LIST, NONE, STR, TRUE, TUPLE, append_padded, body_at, float_at, int_at, is_int, put_float,
    put_header, put_int, skip_value,
)


cdef extern from * nogil:
    int __builtin_ctz(unsigned bits)

cdef extern from "sixteen.h" nogil:
    uint32_t mr_controls_or(const uint8_t* p, uint8_t a, uint8_t b, uint8_t c)
    uint32_t mr_differing(const uint8_t* a, const uint8_t* b)
    size_t mr_leading_digits(const uint8_t* p)

cdef enum:
    MOST_DEPTH = 32
    MOST_INTEGER_DIGITS = 18
    MOST_EXACT_DIGITS = 15  # such a number and its power of ten are doubles, so one division rounds rightly
    QUOTE = 0x22
    BACKSLASH = 0x5c
    SURROGATE_LEAD = 0xed

ctypedef const uint8_t* Position  # the skip functions give the one after what they pass, or NULL


cdef inline Position find_special(Position p, Position end, uint8_t other) noexcept nogil:
    # The first quote, backslash, control character or `other`; at or past `end` if there is none.
    cdef uint32_t hits
    while p < end:
        hits = mr_controls_or(p, QUOTE, BACKSLASH, other) | mr_controls_or(p + 16, QUOTE, BACKSLASH, other) << 16
        if hits:
            return p + __builtin_ctz(hits)
        p += 32
    return p


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - ord("0")) < 10


cdef inline Position skip_space(Position p, Position end) noexcept nogil:
    while p[0] <= ord(" ") and p < end and (p[0] == ord(" ") or p[0] == ord("\t")):
        p += 1
    return p


cdef inline Position skip_string(Position p, Position end) noexcept nogil:
    cdef int i
    p += 1
    while True:
        p = find_special(p, end, QUOTE)
        if p >= end or p[0] < ord(" "):
            return NULL
        if p[0] == QUOTE:
            return p + 1
        if p[1] == ord("u"):
            for i in range(2, 6):
                if not (is_digit(p[i]) or ord("a") <= p[i] | 0x20 <= ord("f")):
                    return NULL
        elif not memchr(b'"\\/bfnrt', p[1], 8):
            return NULL
        p += 2


cdef inline Position skip_digits(Position p, Position end) noexcept nogil:
    cdef size_t count = mr_leading_digits(p)
    if not count or p >= end:
        return NULL
    while count == 16 and p + 16 < end:
        p += 16
        count = mr_leading_digits(p)
    return p + count if p + count <= end else end


cdef inline Position skip_number(Position p, Position end) noexcept nogil:
    p += p[0] == ord("-")
    p = p + 1 if p[0] == ord("0") else skip_digits(p, end)
    if p and p[0] == ord("."):
        p = skip_digits(p + 1, end)
    if p and p[0] | 0x20 == ord("e"):
        p = skip_digits(p + 1 + (p[1] == ord("+") or p[1] == ord("-")), end)
    return p


cdef inline bint starts_with(Position p, const char* four) noexcept nogil:
    return mr_load32(p) == mr_load32(<Position>four)


cdef inline Position skip_json(Position p, Position end, int depth, Picker* picker) noexcept nogil:
    # The result may be a few bytes past `end`, which the next step finds out.
    if p >= end:
        return NULL
    if p[0] == QUOTE:
        return skip_string(p, end)
    if p[0] <= ord("9"):
        return skip_number(p, end)
    if p[0] == ord("{") or p[0] == ord("["):
        return skip_items(p, end, depth + 1, picker) if depth < MOST_DEPTH else NULL
    if starts_with(p, "null") or starts_with(p, "true"):
        return p + 4
    return p + 5 if starts_with(p, "fals") and p[4] == ord("e") else NULL


cdef Position learn_name(Position p, Position end, Picker* picker, Name* known) noexcept nogil:
    # Passes a name and its colon.
    cdef Position start = p
    cdef size_t i, size
    if p >= end or p[0] != QUOTE:
        return NULL
    p = find_special(p + 1, end, QUOTE)
    if p >= end or p[0] != QUOTE:  # with an escape, a name could be a field's in another spelling
        return NULL
    size, known.field, known.bits = p - start - 1, NULL, 0
    for i in range(picker.count):
        if picker.fields[i].name_size == size and mr_equal(picker.fields[i].name, start + 1, size):
            if known.field:
                return NULL
            known.field = &picker.fields[i]
    p = skip_space(p + 1, end)
    if p >= end or p[0] != ord(":"):
        return NULL
    known.size = p + 1 - start
    if known.size <= sizeof(known.text):
        memcpy(known.text, start, sizeof(known.text))
        known.bits = (<uint64_t>1 << known.size) - 1
    return p + 1


cdef Position skip_items(Position p, Position end, int depth, Picker* picker) noexcept nogil:
    # Of an array or an object. At the top it notes where the fields are.
    cdef bint is_object = p[0] == ord("{")
    cdef uint8_t closing = p[0] + 2
    cdef Position start
    cdef Field* field = NULL
    cdef Name* known
    p = skip_space(p + 1, end)
    if p < end and p[0] == closing:
        return p + 1
    while p < end:
        if is_object:
            known = &picker.names[picker.names_passed % KNOWN_NAMES]
            picker.names_passed += 1
            if mr_likely(known.bits and not mr_differing(p, known.text) & known.bits):
                p += known.size
            else:
                start, p = p, learn_name(p, end, picker, known)
                if not p and depth:
                    known.bits, p = 0, skip_escaped_name(start, end)
                if not p:
                    known.bits = 0
                    return NULL
            field = NULL if depth else known.field
            p = skip_space(p, end)
        start = p
        p = skip_json(p, end, depth, picker)
        if not p:
            return NULL
        if field:
            if field.start:
                return NULL
            field.start, field.end = start, p
        p = skip_space(p, end)
        if p >= end or p[0] != ord(","):
            return p + 1 if p < end and p[0] == closing else NULL
        p = skip_space(p + 1, end)
    return NULL


cdef inline Position skip_escaped_name(Position p, Position end) noexcept nogil:
    p = skip_string(p, end) if p[0] == QUOTE else NULL
    if p:
        p = skip_space(p, end)
    return p + 1 if p and p < end and p[0] == ord(":") else NULL


cdef int pick_fields(Buffer* out, const uint8_t* line, size_t size, Picker* picker) except -1 nogil:
    # Appends the tuple of the fields of an object that is the whole line.
    cdef Position end = line + size
    cdef Position p = skip_space(line, end)
    cdef Field* fields = picker.fields
    cdef size_t i, count = picker.count
    for i in range(count):
        fields[i].start = NULL
    picker.names_passed = 0
    p = skip_items(p, end, 0, picker) if p < end and p[0] == ord("{") else NULL
    if not p or skip_space(p, end) != end:
        return 0
    put_header(out, TUPLE, count)
    for i in range(count):
        if not put_field(out, fields[i].start, fields[i].end, fields[i].wanted):
            return 0
    return 1


cdef inline int put_field(Buffer* out, Position p, Position end, Wanted wanted) except -1 nogil:
    if not p or p[0] == ord("n"):
        append_byte(out, NONE)
    elif p[0] == QUOTE and wanted <= STRING and find_special(p + 1, end, QUOTE) == end - 1:
        put_header(out, STR, end - p - 2)
        append_padded(out, p + 1, end - p - 2)
    elif (p[0] == ord("t") or p[0] == ord("f")) and (wanted == ANYTHING or wanted == TRUTH):
        append_byte(out, TRUE if p[0] == ord("t") else FALSE)
    elif (p[0] == ord("-") or is_digit(p[0])) and wanted != STRING and wanted != TRUTH:
        return put_number(out, p, end, wanted)
    else:
        return 0
    return 1


cdef inline int put_number(Buffer* out, Position p, Position end, Wanted wanted) except -1 nogil:
    cdef int64_t sign = -1 if p[0] == ord("-") else 1
    cdef int64_t number = 0, scale = 0
    cdef int digits = 0
    p += sign < 0
    while p < end:
        if p[0] == ord("."):
            scale = 1
        elif is_digit(p[0]) and digits < MOST_INTEGER_DIGITS:
            number, scale, digits = 10 * number + (p[0] - ord("0")), 10 * scale, digits + 1
        else:
            return 0
        p += 1
    if not scale and wanted != REAL:
        put_int(out, sign * number)
    elif wanted != INTEGER and digits <= MOST_EXACT_DIGITS and (number or sign > 0):
        put_float(out, <double>(sign * number) / <double>max(scale, <int64_t>1))
    else:
        return 0
    return 1


cdef int put_json(Buffer* out, const uint8_t* value) except -1 nogil:
    cdef size_t i, size
    if is_int(value[0]):
        spell_int(out, int_at(value))
    elif value[0] == FLOAT:
        return spell_usual_float(out, float_at(value))
    elif value[0] == STR:
        value = body_at(value, &size)
        return put_string(out, value, size)
    elif value[0] == FALSE:
        append(out, <const char*>"false", 5)
    elif value[0] <= TRUE:
        append(out, <const char*>"true" if value[0] == TRUE else <const char*>"null", 4)
    elif value[0] == TUPLE or value[0] == LIST:
        value = body_at(value, &size)
        append_byte(out, ord("["))
        for i in range(size):
            if i:
                append_byte(out, ord(","))
            if not put_json(out, value):
                return 0
            value = skip_value(value)
        append_byte(out, ord("]"))
    else:
        return value[0] == DESCENDING and put_json(out, value + 1)
    return 1


cdef int put_string(Buffer* out, const uint8_t* p, size_t size) except -1 nogil:
    cdef const char* short_forms = 'b\bf\fn\nr\rt\t""\\\\'  # a letter, and then the byte that it stands for
    cdef const char* digits = "0123456789abcdef"
    cdef Position special, end = p + size
    cdef int i
    append_byte(out, QUOTE)
    while True:
        special = find_special(p, end, SURROGATE_LEAD)
        while special < end and special[0] == SURROGATE_LEAD:
            if special[1] >= 0xa0:
                return 0
            special = find_special(special + 1, end, SURROGATE_LEAD)
        if mr_likely(special >= end):
            append_padded(out, p, end - p)
            append_byte(out, QUOTE)
            return 1
        append_padded(out, p, special - p)
        append_byte(out, BACKSLASH)
        for i in range(0, 14, 2):
            if short_forms[i + 1] == special[0]:
                append_byte(out, short_forms[i])
                break
        else:
            append(out, <const char*>"u00", 3)
            append_byte(out, digits[special[0] >> 4])
            append_byte(out, digits[special[0] & 15])
        p = special + 1
