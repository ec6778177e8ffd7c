"""Writes compiled code's values as `json.dumps` does."""
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from engine._core.base.digits cimport MR_NUMBER_ROOM, spell_int, spell_usual_float
from engine._core.base.kernels cimport MR_SLACK
from engine._core.base.memory cimport Buffer, append, append_byte, at_hand
from engine.formats.json._json_text cimport QUOTE, put_string
from engine.jit.runtime.bridge cimport failure, from_object, to_object
from engine.jit.runtime.comparing cimport order
from engine.jit.runtime.tagged cimport (
    ABSENT, BOOL, DICT, FLOAT, INT, MAX_DEPTH, NARROW, NONE, STR, Entry, Frame, Table, Value, allocate, count_of,
    float_of, is_sequence, items_of, shorten, size_of, sized, tag_of, text_of,
)

cdef enum:
    LONGEST_SEPARATOR = 8
    ITEM_ROOM = 2 * MR_NUMBER_ROOM  # For a value, besides the bytes of a text, and the punctuation around it.
    ESCAPE_BYTES = 6
    MOST_SORTED = 64  # The names of a larger dict are sorted by Python.
    DELETE = 0x7f


@cython.final
cdef class Style:
    """The options of one call. `dumps` is the real function with them, and writes whatever is not plain."""

    cdef object dumps
    cdef bytes comma, colon
    cdef bint ensure_ascii, sort_keys

    def __init__(self, dumps, separators=None, bint ensure_ascii=True, bint sort_keys=False):
        """Raises TypeError or ValueError for options that are not compiled."""
        self.comma, self.colon = [str.encode(each, "ascii") for each in separators or (", ", ": ")]
        if separators == () or max(len(self.comma), len(self.colon)) > LONGEST_SEPARATOR:
            raise ValueError("these separators are unusual")
        self.dumps, self.ensure_ascii, self.sort_keys = dumps, ensure_ascii, sort_keys


# Each write function appends to `out` without passing `end`. It returns false for what is left to Python.

cdef void write_escape(Buffer* out, uint32_t code) noexcept:
    cdef const char* digits = "0123456789abcdef"
    cdef int i
    append(out, <const char*>"\\u", 2)
    for i in range(4):
        append_byte(out, digits[code >> (12 - 4 * i) & 15])


cdef bint write_string(Buffer* out, const uint8_t* end, Value text, Style style) noexcept:
    cdef size_t size, start = out.size
    cdef const uint8_t* p
    cdef const uint8_t* after
    cdef uint32_t code
    cdef int i, continuations
    if 2 * ESCAPE_BYTES * size_of(text) + ITEM_ROOM > <size_t>(end - out.data - out.size):
        return False
    if not put_string(out, text_of(text), size_of(text)):
        return False
    if not style.ensure_ascii:
        return True
    while start < out.size and out.data[start] < DELETE:
        start += 1
    # The rest is moved out of the way, and comes back with its other characters escaped.
    size = out.size - start
    after = <uint8_t*>memcpy(<uint8_t*>end - size, out.data + start, size) + size
    p, out.size = after - size, start
    while p < after:
        code, continuations = p[0], (p[0] >= 0xc0) + (p[0] >= 0xe0) + (p[0] >= 0xf0)
        if continuations:
            code &= 0x3f >> continuations
        for i in range(continuations):
            code = code << 6 | p[1 + i] & 0x3f
        p += 1 + continuations
        if code < DELETE:
            append_byte(out, code)
        elif code < 0x10000:
            write_escape(out, code)
        else:
            write_escape(out, 0xd800 | (code - 0x10000) >> 10)
            write_escape(out, 0xdc00 | code & 0x3ff)
    return True


cdef bint write_member(Buffer* out, const uint8_t* end, const Entry* entry, Style style, int depth) noexcept:
    cdef bint is_quoted = tag_of(entry.key) != STR
    if tag_of(entry.key) > STR:
        return False
    if is_quoted:
        append_byte(out, QUOTE)
    if not write_value(out, end, entry.key, style, depth):
        return False
    if is_quoted:
        append_byte(out, QUOTE)
    append(out, <const char*>style.colon, len(style.colon))
    return write_value(out, end, entry.value, style, depth)


cdef bint write_dict(Buffer* out, const uint8_t* end, const Table* table, Style style, int depth) noexcept:
    cdef const Entry* ordered[MOST_SORTED]
    cdef const Entry* entry
    cdef size_t i, place, count = 0
    if style.sort_keys and table.count > MOST_SORTED:
        return False
    for i in range(table.used if style.sort_keys else 0):
        entry, place = &table.entries[i], count
        if tag_of(entry.key) == ABSENT:
            continue
        if tag_of(entry.key) != STR:
            return False
        while place and order(entry.key, ordered[place - 1].key, 0) < 0:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place], count = entry, count + 1
    append_byte(out, ord("{"))
    place = out.size
    for i in range(count if style.sort_keys else table.used):
        entry = ordered[i] if style.sort_keys else &table.entries[i]
        if tag_of(entry.key) != ABSENT:
            if out.size > place:
                append(out, <const char*>style.comma, len(style.comma))
            if not write_member(out, end, entry, style, depth + 1):
                return False
    append_byte(out, ord("}"))
    return True


cdef bint write_value(Buffer* out, const uint8_t* end, Value value, Style style, int depth) noexcept:
    cdef int tag = tag_of(value)
    cdef int64_t i
    if end - out.data - <int64_t>out.size < ITEM_ROOM or depth > MAX_DEPTH:
        return False
    if tag == STR:
        return write_string(out, end, value, style)
    if tag == FLOAT:
        return spell_usual_float(out, float_of(value))
    if tag == DICT:
        return write_dict(out, end, <const Table*>value.word, style, depth)
    if tag == INT:
        spell_int(out, <int64_t>value.word)
    elif tag == BOOL and not value.word:
        append(out, <const char*>"false", 5)
    elif tag == BOOL or tag == NONE:
        append(out, <const char*>"true" if tag == BOOL else <const char*>"null", 4)
    elif is_sequence(value):
        append_byte(out, ord("["))
        for i in range(count_of(value)):
            if i:
                append(out, <const char*>style.comma, len(style.comma))
            if not write_value(out, end, items_of(value)[i], style, depth + 1):
                return False
        append_byte(out, ord("]"))
    else:
        return False
    return True


cdef Value dump(Frame* frame, Value value, Value style_object) noexcept:
    cdef Style style = <Style><PyObject*>style_object.word
    cdef bint has_gap = allocate(frame, MR_SLACK) != NULL  # A text is copied with its slack, which must not overlap.
    cdef Buffer out = at_hand(frame.top)
    if has_gap and write_value(&out, frame.end, value, style, 0):
        shorten(frame, out.data, out.size)
        return sized(STR | NARROW * style.ensure_ascii, out.data, out.size)
    frame.python_calls += 1
    try:
        return from_object(frame, style.dumps(to_object(value)))
    except BaseException as error:
        return failure(frame, error)


OPERATIONS = {"dump": <size_t>dump}
