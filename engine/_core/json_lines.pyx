"""The loops over JSON lines, in and out. What json_text.pxd gives up on is a library's work."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport isfinite
from libc.stdint cimport uint8_t

from .json_text cimport TRUTH, Field, Picker, Wanted, pick_fields, put_json, put_string
from .kernels cimport MR_SLACK, Key
from .keys cimport KEY_STR, key_to_value, put_int_key
from .memory cimport Buffer, append, append_byte, clear, free_buffer, send_out
from .meter cimport READING, USER_CODE, WRITING, Phase
from .scanners cimport Scanner
from .sink cimport ObjectSink, Sink, Span, WritingSink, end_pair, key_at, value_at, write_batch
from .values cimport append_padded, decode_value

cdef enum:
    WRITE_SIZE = 256 << 10
    MOST_DEPTH = 32

cdef object NO_RECORD = object()


@cython.final
cdef class JsonScanner(Scanner):
    """(offset, `finish(decode(line))`) for each record of `lines` that is not blank; with `pairs`, that value alone.

    If `decode` fails, `recover(offset, line, error)` raises, or gives a list of the one result or of none.
    `finish` may be None. `fields` are (name, Wanted) for the tuple that it would give, or are empty.
    """

    cdef Scanner lines
    cdef object decode, recover, finish
    cdef bint pairs
    cdef list names     # which `fields` points into
    cdef Buffer fields  # of Field
    cdef Picker picker
    cdef Buffer picked

    def __init__(self, meter, Scanner lines not None, decode, recover, finish, bint pairs, list fields not None):
        cdef Field field
        cdef bytes padded
        self.lines, self.position = lines, lines.position
        self.decode, self.recover, self.finish, self.pairs = decode, recover, finish, pairs
        self.names = []
        for name, wanted in fields:
            if not 0 <= wanted <= TRUTH:
                raise ValueError("a field's type is not known")
            padded = name + bytes(MR_SLACK)
            self.names.append(padded)
            field = Field(<const uint8_t*>padded, len(name), <Wanted><int>wanted, NULL, NULL)
            append(&self.fields, &field, sizeof(Field))
        self.picker.fields, self.picker.count = <Field*>self.fields.data, len(fields)

    def __dealloc__(self):
        free_buffer(&self.fields)
        free_buffer(&self.picked)

    cdef inline int pick(self, const Span* span) except -1 nogil:
        clear(&self.picked)
        return self.picker.count and pick_fields(&self.picked, self.records.data + span.start, span.size, &self.picker)

    cdef int put_picked(self, Sink sink) except -1 nogil:
        # Up to the end of the block, or to a line that needs the library.
        cdef size_t start, key_size
        while self.handed < self.records.count and self.pick(&self.records.spans[self.handed]):
            start = sink.data.size
            put_int_key(&sink.data, self.records.spans[self.handed].offset)
            key_size = sink.data.size - start
            append_padded(&sink.data, self.picked.data, self.picked.size)
            self.handed += 1
            self.meter.records_read += 1
            end_pair(sink, start, key_size, 0)
        return 0

    cdef int advance(self) except -1 nogil:
        cdef Phase outer = self.meter.enter(READING)
        self.meter.offset = -1
        cdef int more = self.lines.advance()
        self.records, self.position, self.handed = self.lines.records, self.lines.position, 0
        if not more:
            self.records.count = 0
        self.meter.enter(outer)
        return more

    cdef object next_value(self):
        cdef Span span
        cdef const uint8_t* text
        while self.handed < self.records.count or self.advance():
            span = self.records.spans[self.handed]
            text = self.records.data + span.start
            self.handed += 1
            if is_blank(text, span.size):
                continue
            self.meter.offset = span.offset
            if self.pick(&span):
                return decode_value(self.picked.data)
            line = PyBytes_FromStringAndSize(<const char*>text, span.size)
            try:
                value = self.decode(line)
            except Exception as error:
                recovered = self.recover(span.offset, line, error)
                if not recovered:
                    continue
                value = recovered[0]
            return value if self.finish is None else self.finish(value)
        return NO_RECORD

    def feed(self, Sink sink not None):
        cdef bint natively = self.fields.size and not isinstance(sink, ObjectSink)
        cdef Phase outer = self.meter.enter(READING if natively else USER_CODE)
        while True:
            if natively and self.handed < self.records.count and self.pick(&self.records.spans[self.handed]):
                self.meter.offset = -1
                with nogil:
                    self.put_picked(sink)
            value = self.next_value()
            if value is NO_RECORD:
                break
            self.meter.records_read += 1
            if self.pairs:
                key, value = value
            else:
                key = self.meter.offset
            sink.put(key, value)
        self.meter.enter(outer)

    def __next__(self):
        value = self.next_value()
        if value is NO_RECORD:
            raise StopIteration
        return value if self.pairs else (self.meter.offset, value)


cdef inline bint is_blank(const uint8_t* text, size_t size) noexcept nogil:
    cdef size_t i
    for i in range(size):
        if text[i] != ord(" ") and not 9 <= text[i] <= 13:
            return False
    return True


cdef bint is_ordinary(value, int depth) except -1:
    # Whether it is surely free of NaN, of infinities and of sets, whose order varies.
    if type(value) is str or type(value) is int or value is None or type(value) is bool or type(value) is bytes:
        return True
    if type(value) is float:
        return isfinite(<double>value)
    if depth == MOST_DEPTH:
        return False
    if type(value) is dict:
        for item in (<dict>value).values():
            if not is_ordinary(item, depth + 1):
                return False
    elif type(value) is tuple or type(value) is list:
        for item in value:
            if not is_ordinary(item, depth + 1):
                return False
    else:
        return False
    return True


@cython.final
cdef class JsonWriter(WritingSink):
    """Writes `{"key":...,"value":...}` lines, or with `value_only` the values, through `write(bytes)`.

    `encode(object)` gives the JSON of ordinary objects. The rest, and those on which it fails, go to `encode_any`.
    """

    cdef object write_bytes, encode, encode_any
    cdef bint value_only
    cdef dict pair
    cdef Buffer lines

    def __init__(self, meter, write, encode, encode_any, bint value_only):
        self.phase = WRITING
        self.write_bytes, self.encode, self.encode_any = write, encode, encode_any
        self.value_only = value_only
        self.pair = {}

    def __dealloc__(self):
        free_buffer(&self.lines)

    cdef int consume(self) except -1 nogil:
        cdef size_t i, start
        for i in range(self.pending):
            start = self.lines.size
            if not self.put_line(i):
                self.lines.size = start
                return write_batch(self, i)
        return send_out(self.write_bytes, &self.lines) if self.lines.size >= WRITE_SIZE else 0

    cdef int put_line(self, size_t index) except -1 nogil:
        cdef Key key = key_at(self, index)
        if not self.value_only:
            append(&self.lines, <const char*>'{"key":', 7)
            if not self.put_key(&key):
                return 0
            append(&self.lines, <const char*>',"value":', 9)
        if not put_json(&self.lines, value_at(self, index)):
            return 0
        if not self.value_only:
            append_byte(&self.lines, ord("}"))
        append_byte(&self.lines, ord("\n"))
        return 1

    cdef inline int put_key(self, const Key* key) except -1 nogil:
        if key.data[0] == KEY_STR and not key.spelling_size:
            return put_string(&self.lines, key.data + 1, key.size - 1)
        self.scratch.size = 0
        key_to_value(&self.scratch, key)
        return put_json(&self.lines, self.scratch.data)

    cdef int write(self, key, value) except -1:
        cdef bytes line = None
        if not self.value_only:
            self.pair["key"], self.pair["value"] = key, value
            value = self.pair
        if is_ordinary(value, 0):
            try:
                line = self.encode(value)
            except (TypeError, ValueError):
                pass
        if line is None:
            line = self.encode_any(value)
        append(&self.lines, <const char*>line, len(line))
        append_byte(&self.lines, ord("\n"))
        return send_out(self.write_bytes, &self.lines) if self.lines.size >= WRITE_SIZE else 0

    def close(self):
        self.flush()
        send_out(self.write_bytes, &self.lines)
