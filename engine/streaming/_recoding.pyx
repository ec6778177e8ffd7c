"""Hadoop's keys and values in the forms that they take on pipes and in text files."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from engine._core.base.digits cimport spell_int
from engine._core.base.kernels cimport Key, mr_bits_double, mr_double_bits
from engine._core.base.memory cimport Buffer, append, append_byte, clear, free_buffer, reserve
from engine._core.codec.keys cimport KEY_BYTES, KEY_NONE, key_to_value, put_text_key
from engine._core.codec.values cimport (
    BYTES, FALSE, FLOAT, NONE, TRUE, append_padded, body_at, float_at, int_at, is_int, put_header,
)
from engine._core.sinks.sink cimport Sink, add_pair, end_pair, key_at, value_at
from engine.formats.sequence._text_forms cimport put_bool, put_hex, put_real, put_string, put_text_form
from engine.formats.sequence._writables cimport (
    BOOLEAN, BYTE, DOUBLE, INT, LONG, NOTHING, RAW_BYTES, SHORT, SINGLE, TEXT, VINT, VLONG, WritableKind, fixed_size,
    put_big_endian, put_vint, signed_at,
)
from engine.programs._pipes cimport (
    TYPED_BOOL, TYPED_BYTE, TYPED_BYTES, TYPED_DOUBLE, TYPED_FLOAT, TYPED_INT, TYPED_LIST, TYPED_LIST_END, TYPED_LONG,
    TYPED_MAP, TYPED_STRING, TYPED_WRITABLE, int32_at, text_size,
)

from engine.formats.sequence import writables
from engine.formats.sequence.writables import CLASSES, PACKAGE

cdef object float_text = writables.float_text

cdef enum:
    ENCODED = -1

TYPED = ENCODED
"""The kind of bytes that hold one typedbytes value. They are trusted, so only a FrameReader may give them."""


cpdef enum Form:
    IN_FILE  # This is the text form, but None stays None.
    AS_TEXT  # This is the text form.
    ON_PIPE  # This is the text form, but a BytesWritable is its bytes.
    RAWBYTES
    TYPEDBYTES


@cython.final
cdef class Recoder(Sink):
    """Gives `out` each side of a pair as bytes in that form. A kind is a place in `writables.CLASSES`, or TYPED."""

    cdef Sink out
    cdef int key_kind, value_kind
    cdef Form form
    cdef Buffer side

    def __init__(self, meter, Sink out not None, int key_kind, int value_kind, Form form):
        self.out, self.key_kind, self.value_kind, self.form = out, known(key_kind), known(value_kind), form

    def __dealloc__(self):
        free_buffer(&self.side)

    cdef int consume(self) except -1 nogil:
        cdef size_t i, start, key_size
        cdef Key key
        cdef Buffer* data = &self.out.data
        for i in range(self.pending):
            key = key_at(self, i)
            self.scratch.size = 0
            key_to_value(&self.scratch, &key)
            start = data.size
            if self.recode(self.scratch.data, self.key_kind):
                put_text_key(data, KEY_BYTES, self.side.data, self.side.size)
            else:
                append_byte(data, KEY_NONE)
            key_size = data.size - start
            if self.recode(value_at(self, i), self.value_kind):
                put_header(data, BYTES, self.side.size)
                append_padded(data, self.side.data, self.side.size)
            else:
                append_byte(data, NONE)
            end_pair(self.out, start, key_size, 0)
        return 0

    cdef int recode(self, const uint8_t* value, int kind) except -1 nogil:
        # Writes the value to `side` in the wanted form. Returns 0 for a None that stays one.
        cdef Buffer* out = &self.side
        cdef size_t size
        check_class(value, kind)
        clear(out)
        reserve(out, 1)
        if self.form == RAWBYTES:
            put_serialised(out, value, RAW_BYTES if kind == ENCODED else kind, False)
        elif self.form == TYPEDBYTES:
            put_typed(out, value, kind)
        elif kind == NOTHING and self.form == IN_FILE:
            return 0
        elif kind == ENCODED:
            put_typed_text(out, body_at(value, &size))
        else:
            put_text_form(out, value, TEXT if kind == RAW_BYTES and self.form == ON_PIPE else kind, float_text)
        return 1


@cython.final
cdef class Sizer(Sink):
    """Passes pairs of those kinds on to `out`, and adds up what they would take in Hadoop's encoding."""

    cdef Sink out
    cdef int key_kind, value_kind
    cdef Buffer side
    cdef readonly uint64_t stored_bytes

    def __init__(self, meter, Sink out not None, int key_kind, int value_kind):
        self.out, self.key_kind, self.value_kind = out, known(key_kind), known(value_kind)

    def __dealloc__(self):
        free_buffer(&self.side)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            key = key_at(self, i)
            if self.key_kind == TEXT:
                self.stored_bytes += text_size(key.size - 1)
            else:
                self.scratch.size = 0
                key_to_value(&self.scratch, &key)
                self.measure(self.scratch.data, self.key_kind)
            self.measure(value_at(self, i), self.value_kind)
            add_pair(self.out, &key, value_at(self, i), self.pairs[i].value_size)
        return 0

    cdef inline int measure(self, const uint8_t* value, int kind) except -1 nogil:
        cdef size_t size
        check_class(value, kind)
        if kind <= RAW_BYTES:
            body_at(value, &size)
            self.stored_bytes += text_size(size) if kind == TEXT else 4 + size
        else:
            self.side.size = 0
            put_serialised(&self.side, value, kind, True)
            self.stored_bytes += self.side.size
        return 0


cdef int known(int kind) except -2:
    if not ENCODED <= kind <= DOUBLE:
        raise ValueError("there is no such kind")
    return kind


cdef inline int check_class(const uint8_t* value, int kind) except -1 nogil:
    if not fits(value[0], kind):
        with gil:
            raise TypeError("a key or a value is not of the class that the job's input or -io gives")
    return 0


cdef inline bint fits(uint8_t tag, int kind) noexcept nogil:
    if kind <= RAW_BYTES:
        return tag == BYTES
    if kind <= BOOLEAN:
        return tag == NONE if kind == NOTHING else tag == TRUE or tag == FALSE
    return tag == FLOAT if kind >= SINGLE else is_int(tag)


cdef int put_serialised(Buffer* out, const uint8_t* value, int kind, bint sized) except -1 nogil:
    # A BytesWritable gets its length only if `sized`.
    cdef size_t size
    cdef float single
    cdef uint32_t bits
    if kind <= RAW_BYTES:
        value = body_at(value, &size)
        if kind == TEXT:
            put_vint(out, size)
        elif sized:
            put_big_endian(out, size, 4)
        return append_padded(out, value, size)
    if kind <= BOOLEAN:
        return 0 if kind == NOTHING else append_byte(out, value[0] == TRUE)
    if kind == VINT or kind == VLONG:
        return put_vint(out, int_at(value))
    if kind == SINGLE:
        single = <float>float_at(value)
        memcpy(&bits, &single, 4)
        return put_big_endian(out, bits, 4)
    cdef uint64_t word = mr_double_bits(float_at(value)) if kind == DOUBLE else <uint64_t>int_at(value)
    return put_big_endian(out, word, fixed_size(<WritableKind>kind))


cdef int put_typed(Buffer* out, const uint8_t* value, int kind) except -1 nogil:
    if kind == ENCODED:
        return put_serialised(out, value, RAW_BYTES, False)
    if kind == NOTHING or kind == SHORT:
        put_class_name(out, kind)
    elif kind <= RAW_BYTES:
        append_byte(out, TYPED_STRING if kind == TEXT else TYPED_BYTES)
        kind = RAW_BYTES
    elif kind <= BYTE:
        append_byte(out, TYPED_BOOL if kind == BOOLEAN else TYPED_BYTE)
    elif kind >= SINGLE:
        append_byte(out, TYPED_FLOAT if kind == SINGLE else TYPED_DOUBLE)
    else:
        kind = INT if kind == INT or kind == VINT else LONG
        append_byte(out, TYPED_INT if kind == INT else TYPED_LONG)
    return put_serialised(out, value, kind, True)


cdef int put_class_name(Buffer* out, int kind) except -1 with gil:
    # A class with no type code goes as its name and its serialised bytes.
    cdef bytes name = (PACKAGE + CLASSES[kind]).encode()
    append_byte(out, TYPED_WRITABLE)
    put_big_endian(out, 4 + len(name) + fixed_size(<WritableKind>kind), 4)
    put_big_endian(out, len(name), 4)
    return append(out, PyBytes_AS_STRING(name), len(name))


cdef const uint8_t* put_typed_text(Buffer* out, const uint8_t* p) except NULL nogil:
    # Appends the value as Java prints it, and returns where the value ends.
    cdef uint8_t code = p[0]
    cdef size_t size = 1 if code <= TYPED_BOOL else 4 if code == TYPED_INT or code == TYPED_FLOAT else 8
    cdef uint32_t bits
    cdef float single
    p += 1
    if code == TYPED_BYTES or code == TYPED_STRING or code > TYPED_MAP:
        size = int32_at(p)
        p += 4
        if code == TYPED_STRING:
            append_padded(out, p, size)
        else:
            put_hex(out, p, size, False)
    elif code > TYPED_STRING:
        return put_container_text(out, p, code)
    elif code == TYPED_BOOL:
        put_bool(out, p[0])
    elif code == TYPED_FLOAT:
        bits = int32_at(p)
        memcpy(&single, &bits, 4)
        put_real(out, single, True, float_text)
    elif code == TYPED_DOUBLE:
        put_real(out, mr_bits_double(signed_at(p, 8)), False, float_text)
    else:
        spell_int(out, signed_at(p, size))
    return p + size


cdef const uint8_t* put_container_text(Buffer* out, const uint8_t* p, uint8_t code) except NULL nogil:
    cdef size_t done = 0, count = 0
    if code != TYPED_LIST:
        count = int32_at(p)
        p += 4
    append_byte(out, ord("{") if code == TYPED_MAP else ord("["))
    while p[0] != TYPED_LIST_END if code == TYPED_LIST else done < count:
        if done:
            put_string(out, ", ")
        p = put_typed_text(out, p)
        if code == TYPED_MAP:
            append_byte(out, ord("="))
            p = put_typed_text(out, p)
        done += 1
    append_byte(out, ord("}") if code == TYPED_MAP else ord("]"))
    return p + (code == TYPED_LIST)
