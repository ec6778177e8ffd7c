from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from engine._core.base.digits cimport spell_int, spell_usual_float
from engine._core.base.kernels cimport mr_equal, mr_likely
from engine._core.base.memory cimport Buffer, append, append_byte
from engine._core.codec.values cimport (
    DESCENDING, FALSE, FLOAT, LIST, NONE, STR, TRUE, TUPLE, append_padded, body_at, float_at, int_at, is_int, put_float,
    put_header, put_int, skip_value,
)


cdef enum:
    MAX_INTEGER_DIGITS = 18
    MAX_EXACT_DIGITS = 15  # Such a number and its power of ten are doubles, so one division rounds correctly.
    SURROGATE_LEAD = 0xed


cdef Position learn_name(Position p, Position end, Picker* picker, Name* known) noexcept nogil:
    # Passes a name and its colon.
    cdef Position start = p
    cdef size_t i, size
    if p >= end or p[0] != QUOTE:
        return NULL
    p = find_special(p + 1, end, QUOTE)
    if p >= end or p[0] != QUOTE:  # With an escape, a name could be a wanted field's in disguise.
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
        elif is_digit(p[0]) and digits < MAX_INTEGER_DIGITS:
            number, scale, digits = 10 * number + (p[0] - ord("0")), 10 * scale, digits + 1
        else:
            return 0
        p += 1
    if not scale and wanted != REAL:
        put_int(out, sign * number)
    elif wanted != INTEGER and digits <= MAX_EXACT_DIGITS and (number or sign > 0):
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
    cdef const char* short_forms = 'b\bf\fn\nr\rt\t""\\\\'  # Each letter is followed by the byte that it stands for.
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
