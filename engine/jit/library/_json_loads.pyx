"""Parses JSON into compiled code's values. It checks all of a text, and builds what a `Selection` names."""
cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from engine._core.base.kernels cimport MR_SLACK, mr_equal, mr_put_utf8, mr_utf8_prefix
from engine._core.base.memory cimport Buffer, append, free_buffer
from engine.formats.json._json_text cimport (
    BACKSLASH, MOST_DEPTH, QUOTE, Picker, Position, find_special, is_digit, skip_json, skip_space, skip_string,
)
from engine.jit.runtime.bridge cimport failure, to_object
from engine.jit.runtime.tables cimport new_table, store
from engine.jit.runtime.tagged cimport (
    BYTES, DICT, LIST, NARROW, STR, Frame, Value, absent, allocate, boolean, give_up, has_failed, integer, is_text,
    new_sequence, none, push, real, shorten, size_of, sized, tag_of, text_of,
)

from json import loads


cdef extern from "numbers.h":
    bint mr_parse_int(const uint8_t* text, size_t size, int64_t* number) noexcept
    bint mr_parse_float(const uint8_t* text, size_t size, double* number) noexcept

cpdef enum:
    # The low half of the head of an object that has only the selected members. The word is then the address of one
    # value for each of them, ABSENT if it is missing, and the size is 0 only if the object in the text is empty.
    PRUNED = DICT | 1 << 30


cdef struct Member:
    const uint8_t* name  # With slack.
    size_t size
    PyObject* selection


@cython.final
cdef class Selection:
    """What compiled code can tell of a JSON value: some members of an object, or something of each item of an array.

    A value of another shape than that is built whole.
    """

    cdef public bint is_whole
    cdef Selection each
    cdef dict by_name    # It keeps alive what `members` points to.
    cdef Buffer members  # Of Member.
    cdef size_t count

    def __cinit__(self):
        self.by_name = {}

    def __dealloc__(self):
        free_buffer(&self.members)

    def member(self, str name not None):
        """Select a member. Returns its place among the selected ones, and its own selection."""
        cdef Member member
        cdef bytes padded
        if name not in self.by_name:
            padded, selection = name.encode("utf-8", "surrogatepass") + bytes(MR_SLACK), Selection()
            member.name, member.size, member.selection = padded, len(padded) - MR_SLACK, <PyObject*>selection
            self.by_name[name] = self.count, selection, padded
            append(&self.members, &member, sizeof(Member))
            self.count += 1
        return self.by_name[name][:2]

    def items(self):
        """Select the items, and return their selection."""
        if self.each is None:
            self.each = Selection()
        return self.each


@cython.final
cdef class Parser:
    """It serves one place in a program, since it remembers the names that its last texts had."""

    cdef readonly Selection selection
    cdef bint raises
    cdef Picker picker

    def __init__(self, bint raises):
        """Unless `raises`, a text that is no JSON is given up."""
        self.selection, self.raises = Selection(), raises


cdef struct Parse:
    Frame* frame
    Position end
    Picker* picker
    uint64_t string_head


# Each read function gives the position after what it has read; or NULL, if that is unusual or wrong. A selection is
# NULL where all is wanted.

cdef inline uint32_t code_unit(Position digits) noexcept:
    cdef uint32_t code = 0
    cdef int i
    for i in range(4):
        code = code << 4 | (digits[i] & 15) + 9 * (digits[i] >> 6)
    return code


cdef Position read_escaped(Parse* parse, Position p, Value* made) noexcept:
    cdef const char* short_forms = 'b\bf\fn\nr\rt\t""//\\\\'  # A letter, and then the byte that it stands for.
    cdef Position special, after = skip_string(p, parse.end)
    cdef uint8_t* text = <uint8_t*>allocate(parse.frame, after - p) if after else NULL
    cdef uint8_t* to = text
    cdef uint32_t code
    cdef int i
    if text == NULL:
        return NULL
    p += 1
    while True:
        special = find_special(p, after, QUOTE)
        memcpy(to, p, special - p)
        to, p = to + (special - p), special + 2
        if special[0] == QUOTE:
            break
        if special[1] == ord("u"):
            code, p = code_unit(p), p + 4
            if code >> 10 == 0xd800 >> 10 and p[0] == BACKSLASH and p[1] == ord("u"):
                if code_unit(p + 2) >> 10 == 0xdc00 >> 10:
                    code, p = 0x10000 + ((code & 0x3ff) << 10 | code_unit(p + 2) & 0x3ff), p + 6
        else:
            i = 0
            while short_forms[i] != special[1]:
                i += 2
            code = short_forms[i + 1]
        to = mr_put_utf8(to, code)
    shorten(parse.frame, text, to - text)
    made[0] = sized(STR, text, to - text)
    return after


cdef inline Position read_string(Parse* parse, Position p, Value* made) noexcept:
    cdef Position special = find_special(p + 1, parse.end, QUOTE)
    if special >= parse.end or special[0] != QUOTE:
        return read_escaped(parse, p, made)
    made[0] = sized(parse.string_head, p + 1, special - p - 1)
    return special + 1


cdef Position read_atom(Parse* parse, Position p, Value* made) noexcept:
    cdef Position digit = p + 1, after = skip_json(p, parse.end, MOST_DEPTH, parse.picker)
    cdef int64_t whole
    cdef double number
    if not after or after > parse.end:
        return NULL
    if p[0] >= ord("a"):
        made[0] = none() if p[0] == ord("n") else boolean(p[0] == ord("t"))
    elif not is_digit((after - 1)[0]):
        made[0] = real(NAN if p[0] == ord("N") else INFINITY if p[0] == ord("I") else -INFINITY)
    else:
        while digit < after and is_digit(digit[0]):
            digit += 1
        if digit == after and mr_parse_int(p, after - p, &whole):
            made[0] = integer(whole)
        elif digit < after and mr_parse_float(p, after - p, &number):
            made[0] = real(number)
        else:
            return NULL
    return after


cdef inline Position read_value(Parse* parse, Position p, PyObject* selection, int depth, Value* made) noexcept:
    if p >= parse.end:
        return NULL
    if p[0] == QUOTE:
        return read_string(parse, p, made)
    if p[0] != ord("{") and p[0] != ord("["):
        return read_atom(parse, p, made)
    if depth >= MOST_DEPTH:
        return NULL
    if selection and (<Selection>selection).is_whole:
        selection = NULL
    if p[0] == ord("{"):
        if selection and (<Selection>selection).each is not None:
            selection = NULL
        return read_object(parse, p, selection, depth + 1, made)
    if selection and not (<Selection>selection).count and (<Selection>selection).each is not None:
        return read_array(parse, p, <PyObject*>(<Selection>selection).each, depth + 1, made)
    return read_array(parse, p, NULL, depth + 1, made)


cdef Position read_array(Parse* parse, Position p, PyObject* each, int depth, Value* made) noexcept:
    cdef Position end = parse.end
    cdef Value item
    made[0] = new_sequence(parse.frame, LIST, 0)
    if has_failed(made[0]):
        return NULL
    p = skip_space(p + 1, end)
    if p < end and p[0] == ord("]"):
        return p + 1
    while True:
        p = read_value(parse, p, each, depth, &item)
        if not p or not push(parse.frame, made[0], item):
            return NULL
        p = skip_space(p, end)
        if p >= end or p[0] != ord(","):
            return p + 1 if p < end and p[0] == ord("]") else NULL
        p = skip_space(p + 1, end)


cdef Position read_object(Parse* parse, Position p, PyObject* selection, int depth, Value* made) noexcept:
    # Of two members with one name, the later one's value stands.
    cdef Position end = parse.end
    cdef const Member* members = <const Member*>(<Selection>selection).members.data if selection else NULL
    cdef size_t i, count = (<Selection>selection).count if selection else 0
    cdef Value* selected = <Value*>allocate(parse.frame, count * sizeof(Value))
    cdef Value name, item
    p = skip_space(p + 1, end)
    if selected == NULL or p >= end:
        return NULL
    memset(selected, 0, count * sizeof(Value))
    if selection:
        made[0] = sized(PRUNED, selected, p[0] != ord("}"))
    else:
        made[0] = new_table(parse.frame, integer(DICT), absent())
    if has_failed(made[0]):
        return NULL
    if p[0] == ord("}"):
        return p + 1
    while p < end and p[0] == QUOTE:
        p = read_string(parse, p, &name)
        if not p:
            return NULL
        p = skip_space(p, end)
        if p >= end or p[0] != ord(":"):
            return NULL
        p = skip_space(p + 1, end)
        for i in range(count):
            if members[i].size == size_of(name) and mr_equal(members[i].name, text_of(name), size_of(name)):
                p = read_value(parse, p, members[i].selection, depth, &selected[i])
                break
        else:
            p = skip_json(p, end, depth, parse.picker) if selection else read_value(parse, p, NULL, depth, &item)
        if not p or (not selection and has_failed(store(parse.frame, made[0], name, item))):
            return NULL
        p = skip_space(p, end)
        if p >= end or p[0] != ord(","):
            return p + 1 if p < end and p[0] == ord("}") else NULL
        p = skip_space(p + 1, end)
    return NULL


cdef Value refusal(Frame* frame, Value text) noexcept:
    # Python says what is wrong with the text. If nothing is, only the interpreter can have its value.
    frame.python_calls += 1
    try:
        loads(to_object(text))
    except BaseException as error:
        return failure(frame, error)
    return give_up()


cdef Value parse_text(Frame* frame, Value text, Value parser_object) noexcept:
    cdef PyObject* parser = <PyObject*>parser_object.word
    cdef Position p = text_of(text)
    cdef Parse parse
    cdef Value made
    if is_text(text) and (tag_of(text) != BYTES or mr_utf8_prefix(p, size_of(text)) == size_of(text)):
        parse.frame, parse.end, parse.picker = frame, p + size_of(text), &(<Parser>parser).picker
        parse.string_head = STR | text.head & NARROW if tag_of(text) == STR else STR
        parse.picker.names_passed = 0
        p = read_value(&parse, skip_space(p, parse.end), <PyObject*>(<Parser>parser).selection, 0, &made)
        if p and skip_space(p, parse.end) == parse.end:
            return made
    return refusal(frame, text) if (<Parser>parser).raises else give_up()


OPERATIONS = {"parse": <size_t>parse_text}
