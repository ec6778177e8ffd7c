"""The loop that reads JSON lines. What json_text.pxd gives up on is a library's work."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t

from .json_text cimport TRUTH, Field, Picker, Wanted, pick_fields
from .kernels cimport MR_SLACK
from .keys cimport put_int_key
from .memory cimport Buffer, append, clear, free_buffer
from .meter cimport READING, USER_CODE, Phase
from .scanners cimport Scanner
from .sink cimport ObjectSink, Sink, Span, end_pair
from .values cimport append_padded, decode_value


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
