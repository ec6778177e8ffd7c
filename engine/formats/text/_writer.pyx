"""Pairs as lines of separated fields."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy, strlen

from engine._core.base.digits cimport spell_int, spell_usual_float
from engine._core.base.kernels cimport Key, mr_find_any, mr_likely
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer, reserve, send_out
from engine._core.base.meter cimport WRITING, Phase
from engine._core.codec.keys cimport KEY_STR, is_text_key, key_to_value
from engine._core.codec.values cimport (
    AS_TEXT, BYTES, DESCENDING, FALSE, FLOAT, NONE, PICKLE, STR, TRUE, TUPLE, append_padded, body_at, decode_text,
    decode_value, encode_value, float_at, int_at, is_int, skip_value,
)
from engine._core.sinks.sink cimport Sink, key_at, value_at

from engine.errors import OutputError


cdef extern from "Python.h":
    char* PyOS_double_to_string(double number, char style, int precision, int flags, int* kind) except NULL
    int Py_DTSF_ADD_DOT_0

cdef enum:
    WRITE_SIZE = 256 << 10
    SURROGATE_LEAD = 0xed


@cython.final
cdef class TextWriter(Sink):
    """Writes UTF-8 lines through `write(bytes)`, which takes them all. Unless `raw`, no field can forge another.

    `errors` says what becomes of surrogates, as for `str.encode`. A None key is written as `missing_key`, if that is
    given. Otherwise it is left out, but see `align_missing_keys`.
    """

    cdef object write
    cdef bytes separator
    cdef const uint8_t* separator_data
    cdef size_t separator_size
    cdef bint raw
    cdef str advice  # It tells the user what to do about a refused field.
    cdef Buffer out
    cdef size_t fields  # The line under way has this many so far.
    cdef size_t field_start  # Its latest field starts here in `out`.
    cdef bint must_be_last  # That field holds the separator, so no other may follow it.
    cdef bint searches_fields  # The separator could be inside a number, or begin in a field and end after it.
    cdef bint formats_in_python
    cdef str errors
    cdef Buffer missing_key  # The value that stands for a None key. Empty if there is none.
    cdef bint aligns         # It waits for the first line with a key, to align the others with it.
    cdef bint may_have_heading
    cdef readonly size_t key_fields  # How many fields the first key had. 0 until a line has one.
    cdef readonly size_t keyed_width    # How many columns the first line with a key has. 0 until there is one.
    cdef readonly size_t heading_width  # The same for a first line that has no key, if it may be a heading.
    cdef readonly bint wrote_keyless    # Other lines with no key were written out before any line had one.

    def __init__(
        self, meter, write, bytes separator not None, bint raw, str advice=None, str errors="surrogateescape",
        str missing_key=None,
    ):
        self.errors = errors
        if missing_key is not None:
            encode_value(&self.missing_key, missing_key, AS_TEXT)
        self.phase = WRITING
        self.write = write
        self.separator = separator
        self.separator_data, self.separator_size = separator, len(separator)
        self.raw = raw
        self.searches_fields = not raw and (len(separator) > 1 or separator.isalnum() or b"" < separator in b"+-.")
        self.advice = advice or "use JsonLinesOutputFormat(), or TextOutputFormat(raw=True) to write it as it is"

    def __dealloc__(self):
        free_buffer(&self.out)
        free_buffer(&self.missing_key)

    def align_missing_keys(self, bint may_have_heading):
        """Once any line has a key, give empty fields to the lines that have none, as far as they are still here.

        With `may_have_heading`, a first line is left alone if it has as many columns as the lines with keys.
        """
        self.aligns = not self.raw and self.separator_size and not set(self.separator) & set(b"\r\n")
        self.may_have_heading = may_have_heading

    cpdef int put(self, key, value) except -1:
        # Any object can be written, not only those that can be keys.
        if self.pending:
            self.drain()
        self.scratch.size = 0
        encode_value(&self.scratch, key, AS_TEXT)
        cdef size_t key_size = self.scratch.size
        encode_value(&self.scratch, value, AS_TEXT)
        self.start_line()
        if self.scratch.data[0] != NONE:
            self.put_fields(self.scratch.data)
        elif self.key_fields or self.missing_key.size:
            self.put_missing_key()
        self.received += 1
        return self.end_line(self.scratch.data + key_size)

    cdef int consume(self) except -1 nogil:
        if self.formats_in_python:
            return self.put_lines_with_gil()
        return self.put_lines()

    cdef int put_lines_with_gil(self) except -1 with gil:
        # The GIL is taken once for the whole batch, since the last batch needed it.
        self.formats_in_python = False
        return self.put_lines()

    cdef int put_lines(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            key = key_at(self, i)
            self.start_line()
            if is_text_key(key.data[0]) and not key.spelling_size:
                self.put_text(key.data + 1, key.size - 1, key.data[0] == KEY_STR)
            else:
                self.scratch.size = 0
                key_to_value(&self.scratch, &key)
                if self.scratch.data[0] != NONE:
                    self.put_fields(self.scratch.data)
                elif self.key_fields or self.missing_key.size:
                    self.put_missing_key()
            self.end_line(value_at(self, i))
        return 0

    cdef inline void start_line(self) noexcept nogil:
        self.fields = 0
        self.must_be_last = False

    cdef inline int end_line(self, const uint8_t* value) except -1 nogil:
        cdef size_t key_fields = self.fields
        if value[0] == PICKLE:
            self.put_object(value, True)
        elif value[0] != NONE:
            self.put_fields(value)
        append_byte(&self.out, ord("\n"))
        if self.aligns and key_fields:
            self.align_earlier_lines(key_fields)
        return self.write_out() if self.out.size >= WRITE_SIZE else 0

    cdef int put_missing_key(self) except -1 nogil:
        cdef size_t _
        if self.missing_key.size:
            self.put_fields(self.missing_key.data)
            return 0
        for _ in range(self.key_fields):
            self.start_field()
        return 0

    cdef int align_earlier_lines(self, size_t key_fields) except -1 with gil:
        # The last line in `out` is the first with a key, so all the lines before it lack theirs.
        cdef list lines = PyBytes_FromStringAndSize(<const char*>self.out.data, self.out.size).splitlines(True)
        cdef bytes keyed = lines.pop(), text = b"", gap = self.separator * key_fields
        # A line of a key alone has no separator for a value.
        cdef bytes short_gap = gap[self.separator_size:] if self.fields == key_fields else gap
        self.aligns, self.key_fields, self.keyed_width = False, key_fields, keyed.count(self.separator) + 1
        if self.may_have_heading and lines and lines[0].count(self.separator) + 1 == self.keyed_width:
            text = lines.pop(0)
        text += b"".join([(short_gap if line == b"\n" else gap) + line for line in lines]) + keyed
        self.out.size = 0
        return append(&self.out, PyBytes_AS_STRING(text), len(text))

    cdef int note_keyless_lines(self) except -1 with gil:
        # No line has had a key so far, and those in `out` are about to go where they cannot be aligned any more.
        cdef bytes rest = PyBytes_FromStringAndSize(<const char*>self.out.data, self.out.size)
        if self.may_have_heading:
            heading, _, rest = rest.partition(b"\n")
            self.heading_width, self.may_have_heading = heading.count(self.separator) + 1, False
        self.wrote_keyless = len(rest) > 0
        return 0

    cdef inline int start_field(self) except -1 nogil:
        if self.fields:
            if self.must_be_last or (self.searches_fields and self.has_early_separator()):
                return self.refuse("the separator")
            if self.separator_size == 1:
                append_byte(&self.out, self.separator_data[0])
            else:
                append(&self.out, self.separator_data, self.separator_size)
        self.fields += 1
        self.field_start = self.out.size
        return 0

    cdef int has_early_separator(self) except -1 nogil:
        # Returns whether a reader would find the separator before the one that is about to end the field.
        cdef size_t at, end = self.out.size
        memcpy(reserve(&self.out, self.separator_size), self.separator_data, self.separator_size)
        for at in range(self.field_start, end):
            if self.out.data[at] == self.separator_data[0] and self.is_separator(self.out.data + at):
                return True
        return False

    cdef const uint8_t* put_fields(self, const uint8_t* value) except NULL nogil:
        cdef const uint8_t* body
        cdef size_t size
        if is_int(value[0]):
            self.start_field()
            spell_int(&self.out, int_at(value))
        elif value[0] == STR or value[0] == BYTES:
            body = body_at(value, &size)
            self.put_text(body, size, value[0] == STR)
        elif value[0] == TUPLE:
            value = body_at(value, &size)
            while size:
                value = self.put_fields(value)
                size -= 1
            return value
        elif value[0] == DESCENDING:
            return self.put_fields(value + 1)
        elif value[0] <= TRUE:
            self.start_field()
            if value[0] != NONE:
                append(&self.out, <const char*>(b"False" if value[0] == FALSE else b"True"), 4 + (value[0] == FALSE))
        elif value[0] == FLOAT:
            self.start_field()
            if not spell_usual_float(&self.out, float_at(value)):
                self.put_rare_float(float_at(value))
        else:
            self.put_object(value, False)
        return skip_value(value)

    cdef inline int put_text(self, const uint8_t* text, size_t size, bint is_str) except -1 nogil:
        self.start_field()
        append_padded(&self.out, text, size)
        if self.raw and not is_str:
            return 0
        cdef uint8_t first = self.separator_data[0] if self.separator_size else ord("\n")
        if mr_likely(mr_find_any(text, size, ord("\n"), ord("\r"), first, SURROGATE_LEAD) == size):
            return 0
        return self.check_text(text, size, is_str)

    cdef inline bint is_separator(self, const uint8_t* text) noexcept nogil:
        return self.separator_size and memcmp(text, self.separator_data, self.separator_size) == 0

    cdef int check_text(self, const uint8_t* text, size_t size, bint is_str) except -1 nogil:
        cdef size_t at = 0
        cdef bint escaped = False
        cdef uint8_t first = self.separator_data[0] if self.separator_size else ord("\n")
        while True:
            at += mr_find_any(text + at, size - at, ord("\n"), ord("\r"), first, SURROGATE_LEAD)
            if at == size:
                return self.restore_bytes(text, size) if escaped else 0
            escaped |= is_str and text[at] == SURROGATE_LEAD and text[at + 1] >= 0xa0
            if not self.raw:
                if text[at] == ord("\n") or text[at] == ord("\r"):
                    return self.refuse("a line break")
                if self.separator_size <= size - at and self.is_separator(text + at):
                    self.must_be_last = True
            at += 1

    cdef int restore_bytes(self, const uint8_t* text, size_t size) except -1 with gil:
        # By default, what errors="surrogateescape" read goes out as it came in.
        cdef bytes data
        field = decode_text(text, size)
        try:
            data = field.encode("utf-8", self.errors)
        except UnicodeEncodeError:
            raise OutputError("a field has a lone surrogate, which is not text", record=field) from None
        self.out.size = self.field_start
        append(&self.out, PyBytes_AS_STRING(data), len(data))
        return self.check_text(self.out.data + self.field_start, len(data), False)  # It may now hold the separator.

    cdef int put_rare_float(self, double number) except -1 with gil:
        self.formats_in_python = True
        cdef char* text = PyOS_double_to_string(number, ord("r"), 0, Py_DTSF_ADD_DOT_0, NULL)
        try:
            return append(&self.out, text, strlen(text))
        finally:
            PyMem_Free(text)

    cdef int put_object(self, const uint8_t* value, bint is_whole_value) except -1 with gil:
        cdef Buffer plain = Buffer(NULL, 0, 0)
        self.formats_in_python = True
        try:
            encode_value(&plain, decode_value(value), AS_TEXT)
            if plain.data[0] != NONE or not is_whole_value:  # NumPy's `masked` is written as None is.
                self.put_fields(plain.data)
        finally:
            free_buffer(&plain)
        return 0

    cdef int refuse(self, const char* what) except -1 with gil:
        field = PyBytes_FromStringAndSize(
            <const char*>self.out.data + self.field_start, min(self.out.size - self.field_start, <size_t>1000)
        ).decode(errors="replace")
        raise OutputError(
            f"a field holds {what.decode()}, so the text would read back as other rows or columns; {self.advice}",
            record=field,
        )

    cdef int write_out(self) except -1 nogil:
        cdef Phase outer = self.meter.enter(WRITING)
        if self.aligns and self.out.size and not self.wrote_keyless:
            self.note_keyless_lines()
        send_out(self.write, &self.out)
        self.meter.enter(outer)
        return 0

    def close(self):
        self.flush()
        self.write_out()
