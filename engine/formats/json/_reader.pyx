"""The loop that reads JSON lines. What _json_text.pxd gives up on is a library's work."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport MR_SLACK
from engine._core.base.memory cimport Buffer, append, clear, free_buffer
from engine._core.base.meter cimport READING, USER_CODE, Phase
from engine._core.codec.keys cimport put_int_key
from engine._core.codec.values cimport append_padded, decode_value
from engine._core.scan.scanners cimport Scanner
from engine._core.sinks.sink cimport ObjectSink, Records, Sink, Span, end_pair, note_offset
from engine.formats.json._json_text cimport TRUTH, Field, Picker, Wanted, pick_fields

from functools import partial

cdef object NO_RECORD = object()
ABSENT = object()
"""What stands in a tuple of fields for one that the line lacks, until the scanner has counted it."""


cdef struct Tally:
    size_t absent
    bint may_be_nested


@cython.final
cdef class JsonScanner(Scanner):
    """(offset, `finish(decode(line))`) for each record of `lines` that is not blank; with `pairs`, that value alone.

    If `decode` fails, `recover(offset, line, error)` raises, or gives a list of the one finished value or of none.
    `finish` may be None. `fields` are (name, Wanted) for the tuple that it gives, or are empty. They are picked in
    native code if `picks`. A line that lacks a field with a dot in its name goes to `recover`, with no error.
    After the last line comes `on_end(lines that were read, how many lacked each field)`.

    Unless `shape` is None, a compiled mapper is given it and the lines, and builds only what it uses of each record.
    """

    cdef Scanner lines
    cdef object decode, recover, finish, on_end, absent, shape
    cdef bint pairs, picks
    cdef size_t count
    cdef Buffer tallies  # of Tally, one for each field
    cdef list names     # which `fields` points into
    cdef Buffer fields  # of Field
    cdef Picker picker
    cdef Buffer picked

    def __init__(
        self, meter, Scanner lines not None, *, decode, recover, finish, bint pairs, list fields not None, bint picks,
        on_end, shape,
    ):
        cdef Tally tally
        cdef Field field
        cdef bytes padded
        self.lines, self.shape = lines, shape
        self.decode, self.recover, self.finish, self.pairs = decode, recover, finish, pairs
        self.picks, self.on_end, self.absent, self.names = picks and len(fields), on_end, ABSENT, []
        for name, wanted in fields:
            if not 0 <= wanted <= TRUTH:
                raise ValueError("a field's type is not known")
            padded = name + bytes(MR_SLACK)
            self.names.append(padded)
            field = Field(<const uint8_t*>padded, len(name), <Wanted><int>wanted, NULL, NULL)
            append(&self.fields, &field, sizeof(Field))
            tally = Tally(0, b"." in name)
            append(&self.tallies, &tally, sizeof(Tally))
        self.picker.fields, self.picker.count = <Field*>self.fields.data, len(fields)

    def __dealloc__(self):
        free_buffer(&self.fields)
        free_buffer(&self.picked)
        free_buffer(&self.tallies)

    @property
    def position(self):
        return self.lines.position

    cdef inline int pick(self, const uint8_t* data, const Span* span) except -1 nogil:
        # Returns 1 if the line's tuple is now in `picked`, and has been counted.
        cdef Tally* tallies = <Tally*>self.tallies.data
        cdef size_t i
        cdef bint lacks_some = False
        clear(&self.picked)
        if not (self.picks and pick_fields(&self.picked, data + span.start, span.size, &self.picker)):
            return 0
        for i in range(self.picker.count):
            if self.picker.fields[i].start == NULL:
                if tallies[i].may_be_nested:
                    return 0
                lacks_some = True
        for i in range(self.picker.count if lacks_some else 0):
            tallies[i].absent += self.picker.fields[i].start == NULL
        self.count += 1
        return 1

    cdef inline int pick_next(self) except -1 nogil:
        return self.handed < self.records.count and self.pick(self.records.data, &self.records.spans[self.handed])

    cdef bint may_have_nested(self, tuple fields) except -1:
        cdef size_t i
        for i in range(self.picker.count):
            if (<Tally*>self.tallies.data)[i].may_be_nested and fields[i] is self.absent:
                return True
        return False

    cdef tuple counted(self, tuple fields):
        # Returns the fields with None for each that is absent.
        cdef size_t i
        cdef list present = None
        self.count += 1
        for i in range(self.picker.count):
            if fields[i] is self.absent:
                (<Tally*>self.tallies.data)[i].absent += 1
                present = present or list(fields)
                present[i] = None
        return fields if present is None else tuple(present)

    cdef int put_picked(self, Sink sink) except -1 nogil:
        # From the line that has just been picked up to the end of the block, or to a line that needs the library.
        cdef size_t start, key_size
        while True:
            start = sink.data.size
            put_int_key(&sink.data, self.records.spans[self.handed].offset)
            key_size = sink.data.size - start
            append_padded(&sink.data, self.picked.data, self.picked.size)
            note_offset(sink, self.records.spans[self.handed].offset)
            self.handed += 1
            self.meter.records_read += 1
            end_pair(sink, start, key_size, 0)
            if not self.pick_next():
                return 0

    cdef int advance(self) except -1 nogil:
        cdef Phase outer = self.meter.enter(READING)
        self.meter.offset = -1
        cdef int more = self.lines.advance()
        self.records, self.handed = self.lines.records, 0
        if not more:
            self.records.count = 0
        self.meter.enter(outer)
        return more

    cdef inline object value_of(self, const uint8_t* text, size_t size, int64_t offset):
        if is_blank(text, size):
            return NO_RECORD
        self.meter.offset = offset
        line = PyBytes_FromStringAndSize(<const char*>text, size)
        failure = None
        try:
            value = self.decode(line)
        except Exception as error:
            failure = error
        else:
            value = value if self.finish is None else self.finish(value)
            if not self.picker.count:
                return value
            if not self.may_have_nested(value):
                return self.counted(value)
        for value in self.recover(offset, line, failure):
            return self.counted(value) if self.picker.count else value
        return NO_RECORD

    cdef inline object value_at(self, const uint8_t* data, const Span* span):
        if not self.pick(data, span):
            return self.value_of(data + span.start, span.size, span.offset)
        self.meter.offset = span.offset
        return decode_value(self.picked.data)

    cdef object next_value(self):
        while self.handed < self.records.count or self.advance():
            self.handed += 1
            value = self.value_at(self.records.data, &self.records.spans[self.handed - 1])
            if value is not NO_RECORD:
                return value
        self.report_counts()
        return NO_RECORD

    cdef int report_counts(self) except -1:
        if self.count and self.picker.count:
            self.on_end(self.count, [(<Tally*>self.tallies.data)[i].absent for i in range(self.picker.count)])
        self.count = 0
        return 0

    cdef inline int put_value(self, Sink sink, value) except -1:
        self.meter.records_read += 1
        if self.pairs:
            key, value = value
        else:
            key = self.meter.offset
        return sink.put(key, value)

    def feed(self, Sink sink not None):
        if self.shape is not None and not self.records.count and hasattr(sink, "take_json_lines"):
            compiled = sink.take_json_lines(self.lines, self.shape, partial(DecodingSink, scanner=self))
            self.count += compiled
            self.report_counts()
            return
        cdef bint natively = self.picks and not isinstance(sink, ObjectSink)
        cdef Phase outer = self.meter.enter(READING if natively else USER_CODE)
        while True:
            if natively and self.pick_next():
                self.meter.offset = -1
                with nogil:
                    self.put_picked(sink)
                    if sink.offsets != NULL:  # A mapper's failure must show before that of a later line.
                        sink.drain()
            value = self.next_value()
            if value is NO_RECORD:
                break
            self.put_value(sink, value)
        self.meter.enter(outer)

    def __next__(self):
        value = self.next_value()
        if value is NO_RECORD:
            raise StopIteration
        return value if self.pairs else (self.meter.offset, value)


@cython.final
cdef class DecodingSink(Sink):
    """Passes lines on to `out` as the scanner's records. A compiled mapper gives it the lines that it leaves alone."""

    cdef JsonScanner scanner
    cdef Sink out

    def __init__(self, meter, Sink out not None, *, JsonScanner scanner not None):
        self.scanner, self.out = scanner, out

    cdef inline int pass_on(self, value) except -1:
        return 0 if value is NO_RECORD else self.scanner.put_value(self.out, value)

    cpdef int put(self, offset, line) except -1:
        cdef bytes text = line.encode("utf-8", "surrogatepass") if type(line) is str else line
        self.meter.records_read -= 1  # It was counted as a line, and may be no record.
        return self.pass_on(self.scanner.value_of(text, len(text), offset))

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef size_t i
        with gil:
            self.meter.records_read -= records.count
            self.meter.enter(USER_CODE)
            for i in range(records.count):
                self.pass_on(self.scanner.value_at(records.data, &records.spans[i]))
        return 0


cdef inline bint is_blank(const uint8_t* text, size_t size) noexcept nogil:
    cdef size_t i
    for i in range(size):
        if text[i] != ord(" ") and not 9 <= text[i] <= 13:
            return False
    return True
