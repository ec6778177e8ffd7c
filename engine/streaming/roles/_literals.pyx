from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, strlen

from engine._core.base.digits cimport spell_int, spell_usual_float
from engine._core.base.kernels cimport MR_SLACK, mr_load64, mr_utf8_prefix
from engine._core.base.memory cimport Buffer, append_byte
from engine._core.codec.values cimport (
    AS_VALUE, BYTES, DATE, DATETIME, DECIMAL, DESCENDING, DICT, FALSE, FLAT, FLOAT, LIST, MAX_NESTING, NONE, PICKLE,
    STR, TRUE, TUPLE, append_padded, body_at, close_body, decode_text, decode_value, encode_value, float_at, int_at,
    is_int, open_body, put_bytes, put_float, put_int, put_word, skip_value,
)
from engine.formats.sequence._text_forms cimport put_hex, put_str, put_string

cdef enum:
    SURROGATE_LEAD = 0xed
    SHORT_DIGITS = 18  # Any number of that many digits fits in 64 bits.
    PICKLE_HEAD = 11  # The protocol and the frame take this many bytes before a pickle's first opcode.
    PICKLE_LONG1 = 0x8a
    PICKLE_LONG4 = 0x8b


cdef inline bint is_integer(const uint8_t* text, size_t size) noexcept nogil:
    # Returns whether str() of some int gives this text.
    cdef size_t i, first = size > 1 and text[0] == ord("-")
    if not size or (text[first] == ord("0") and size > 1):
        return False
    for i in range(first, size):
        if <uint8_t>(text[i] - ord("0")) > 9:
            return False
    return True


cdef inline bint is_surrogate(const uint8_t* p) noexcept nogil:
    return p[0] == SURROGATE_LEAD and p[1] >= 0xa0


cdef int put_quoted(Buffer* out, const uint8_t* data, size_t size, bint is_text) except -1 nogil:
    cdef size_t i, surrogate_end = 0
    cdef uint8_t byte
    append_byte(out, ord('"'))
    for i in range(size):
        byte = data[i]
        if is_text and is_surrogate(data + i):
            surrogate_end = i + 3
        if byte < 0x20 or byte in b'"\\' or i < surrogate_end or (byte >= 0x7f and not is_text):
            append_byte(out, ord("\\"))
            put_hex(out, data + i, 1, False)
        else:
            append_byte(out, byte)
    return append_byte(out, ord('"'))


cdef int put_text_field(Buffer* out, const uint8_t* text, size_t size) except -1 nogil:
    cdef bint odd = (size > 0 and text[0] == ord("\\")) or is_integer(text, size)
    cdef size_t i
    for i in range(size):
        if text[i] < 0x20 or is_surrogate(text + i):
            odd = True
            break
    if not odd:
        return append_padded(out, text, size)
    append_byte(out, ord("\\"))
    return put_quoted(out, text, size, True)


cdef int put_large_integer(Buffer* out, const uint8_t* value) except -1 nogil:
    # Returns whether the value was one. They are stored as pickles.
    cdef size_t size
    if value[0] != PICKLE:
        return 0
    cdef const uint8_t* body = body_at(value, &size)
    if size <= PICKLE_HEAD or not PICKLE_LONG1 <= body[PICKLE_HEAD] <= PICKLE_LONG4:
        return 0
    return put_if_integer(out, value)


cdef int put_if_integer(Buffer* out, const uint8_t* value) except -1 with gil:
    from decimal import Decimal  # str() refuses very long integers.

    number = decode_value(value)
    if type(number) is not int:
        return 0
    put_str(out, str(Decimal(number)))
    return 1


cdef int put_repr(Buffer* out, double number) except -1 with gil:
    return put_str(out, repr(number))


cdef int put_as_pickle(Buffer* out, const uint8_t* value) except -1 with gil:
    # What comes back from a pipe is not trusted as scratch data is, and pickle checks what it reads.
    from engine._core.codec.objects import dumps

    cdef bytes data = dumps(decode_value(value))
    cdef bytes padded = data + bytes(MR_SLACK)
    put_string(out, b"pickle")
    return put_quoted(out, padded, len(data), False)


cdef int put_literal(Buffer* out, const uint8_t* value) except -1 nogil:
    cdef uint8_t tag = value[0]
    cdef size_t size, i
    if is_int(tag):
        return spell_int(out, int_at(value))
    if tag <= TRUE:
        return put_string(out, <const char*>(b"None" if tag == NONE else b"True" if tag == TRUE else b"False"))
    if tag == FLOAT:
        return spell_usual_float(out, float_at(value)) or put_repr(out, float_at(value))
    if tag == DATE or tag == DATETIME:
        put_string(out, <const char*>(b"date" if tag == DATE else b"datetime"))
        return spell_int(out, mr_load64(value + 1))
    if tag == DESCENDING:
        append_byte(out, ord("~"))
        return put_literal(out, value + 1)
    if put_large_integer(out, value):
        return 0
    if tag >= FLAT:
        return put_as_pickle(out, value)
    value = body_at(value, &size)
    if tag >= STR:
        if tag != STR:
            put_string(out, <const char*>(b"b" if tag == BYTES else b"decimal" if tag == DECIMAL else b"pickle"))
        return put_quoted(out, value, size, tag == STR)
    append_byte(out, ord("(") if tag == TUPLE else ord("[") if tag == LIST else ord("{"))
    for i in range(2 * size if tag == DICT else size):
        if i:
            append_byte(out, ord(":") if tag == DICT and i % 2 else ord(","))
        put_literal(out, value)
        value = skip_value(value)
    return append_byte(out, closer_of(tag))


cdef inline uint8_t closer_of(uint8_t tag) noexcept nogil:
    return ord(")") if tag == TUPLE else ord("]") if tag == LIST else ord("}")


cdef int put_field(Buffer* out, const uint8_t* value) except -1 nogil:
    cdef size_t size
    if is_int(value[0]):
        return spell_int(out, int_at(value))
    if value[0] == STR:
        value = body_at(value, &size)
        return put_text_field(out, value, size)
    if put_large_integer(out, value):
        return 0
    append_byte(out, ord("\\"))
    return put_literal(out, value)


cdef struct Parser:
    Buffer* out
    const uint8_t* at
    const uint8_t* end
    bint in_doubt  # Only decoding can tell whether the value is sound.


cdef int refuse(const char* reason) except -1 with gil:
    raise ValueError(reason.decode())


cdef inline int parse_integer(Buffer* out, const uint8_t* text, size_t size) except -1 nogil:
    cdef bint negative = text[0] == ord("-")
    cdef int64_t number = 0
    cdef size_t i
    if size > SHORT_DIGITS:
        return parse_large_integer(out, text, size)
    for i in range(negative, size):
        number = 10 * number + (text[i] - ord("0"))
    return put_int(out, -number if negative else number)


cdef int parse_large_integer(Buffer* out, const uint8_t* text, size_t size) except -1 with gil:
    from decimal import Decimal  # int() refuses very long text.

    return encode_value(out, int(Decimal(decode_text(text, size))), AS_VALUE)


cdef int parse_float(Buffer* out, const uint8_t* text, size_t size) except -1 with gil:
    return put_float(out, float(decode_text(text, size)))


cdef inline bint spells(const uint8_t* word, size_t size, const char* name) noexcept nogil:
    return size == strlen(name) and memcmp(word, name, size) == 0


cdef inline bint takes(Parser* parser, uint8_t byte) noexcept nogil:
    if parser.at == parser.end or parser.at[0] != byte:
        return False
    parser.at += 1
    return True


cdef inline int hex_digit(uint8_t byte) except -1 nogil:
    if <uint8_t>(byte - ord("0")) < 10:
        return byte - ord("0")
    if <uint8_t>(byte - ord("a")) < 6:
        return byte - ord("a") + 10
    return refuse("a backslash needs two hex digits")


cdef int parse_quoted(Parser* parser, uint8_t tag) except -1 nogil:
    cdef Buffer* out = parser.out
    cdef size_t start = open_body(out, tag), size
    while not takes(parser, ord('"')):
        if parser.end - parser.at < 2:
            return refuse("a quote is not closed")
        if takes(parser, ord("\\")):
            if parser.end - parser.at < 2:
                return refuse("a backslash needs two hex digits")
            append_byte(out, hex_digit(parser.at[0]) << 4 | hex_digit(parser.at[1]))
            parser.at += 2
        else:
            append_byte(out, parser.at[0])
            parser.at += 1
    size = out.size - start
    if tag > BYTES or (tag == STR and mr_utf8_prefix(out.data + start, size) < size):
        parser.in_doubt = True
    return close_body(out, start, size)


cdef int parse_items(Parser* parser, uint8_t tag, int depth) except -1 nogil:
    cdef size_t start = open_body(parser.out, tag), count = 0
    while not takes(parser, closer_of(tag)):
        if count and not takes(parser, ord(",")):
            return refuse("a bracket is not closed")
        parse_literal(parser, depth + 1)
        if tag == DICT:
            if not takes(parser, ord(":")):
                return refuse("a key in a dict has no value")
            parse_literal(parser, depth + 1)
        count += 1
    parser.in_doubt |= tag == DICT
    return close_body(parser.out, start, count)


cdef int parse_day(Parser* parser, uint8_t tag, const uint8_t* digits, size_t size) except -1 nogil:
    cdef size_t start = parser.out.size
    if size > SHORT_DIGITS or not is_integer(digits, size):
        return refuse("a date is malformed")
    parse_integer(parser.out, digits, size)
    parser.out.size = start
    parser.in_doubt = True
    return put_word(parser.out, tag, int_at(parser.out.data + start))


cdef int parse_literal(Parser* parser, int depth) except -1 nogil:
    if depth > MAX_NESTING:
        return refuse("it is nested too deeply")
    if takes(parser, ord("(")):
        return parse_items(parser, TUPLE, depth)
    if takes(parser, ord("[")):
        return parse_items(parser, LIST, depth)
    if takes(parser, ord("{")):
        return parse_items(parser, DICT, depth)
    if takes(parser, ord("~")):
        append_byte(parser.out, DESCENDING)
        return parse_literal(parser, depth + 1)

    cdef const uint8_t* word = parser.at
    while parser.at < parser.end and parser.at[0] not in b',:)]}"':
        parser.at += 1
    cdef size_t size = parser.at - word
    if takes(parser, ord('"')):
        if not size or spells(word, size, "b"):
            return parse_quoted(parser, BYTES if size else STR)
        if spells(word, size, "decimal") or spells(word, size, "pickle"):
            return parse_quoted(parser, DECIMAL if word[0] == ord("d") else PICKLE)
        return refuse("a quote follows an unknown word")
    if is_integer(word, size):
        return parse_integer(parser.out, word, size)
    if spells(word, size, "None"):
        return append_byte(parser.out, NONE)
    if spells(word, size, "True") or spells(word, size, "False"):
        return append_byte(parser.out, TRUE if word[0] == ord("T") else FALSE)
    if size > 8 and spells(word, 8, "datetime"):
        return parse_day(parser, DATETIME, word + 8, size - 8)
    if size > 4 and spells(word, 4, "date"):
        return parse_day(parser, DATE, word + 4, size - 4)
    return parse_float(parser.out, word, size)


cdef int try_decoding(const uint8_t* value) except -1 with gil:
    decode_value(value)
    return 0


cdef int parse_field(Buffer* out, const uint8_t* text, size_t size) except -1 nogil:
    if is_integer(text, size):
        return parse_integer(out, text, size)
    if not size or text[0] != ord("\\"):
        if mr_utf8_prefix(text, size) < size:
            return refuse("it is not UTF-8")
        return put_bytes(out, STR, text, size)
    cdef size_t start = out.size
    cdef Parser parser = Parser(out, text + 1, text + size, False)
    parse_literal(&parser, 0)
    if parser.at != parser.end:
        return refuse("text follows the value")
    return try_decoding(out.data + start) if parser.in_doubt else 0
