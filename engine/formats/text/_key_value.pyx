"""Lines as pairs, cut at a separator."""
cimport cython
from libc.stdint cimport uint8_t

from engine._core.base.kernels cimport mr_find_separator
from engine._core.base.meter cimport READING, USER_CODE, Phase
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR, put_text_key
from engine._core.codec.values cimport BYTES, STR, append_padded, put_header
from engine._core.scan.scanners cimport Scanner
from engine._core.sinks.columns cimport text_of
from engine._core.sinks.sink cimport ObjectSink, Records, Sink, Span, end_pair, note_offset


@cython.final
cdef class KeyValueScanner(Scanner):
    """The records of `lines`, cut at their first `separator`. Without one, the value is empty."""

    cdef Scanner lines
    cdef bytes separator
    cdef const uint8_t* separator_data
    cdef size_t separator_size

    def __init__(self, meter, Scanner lines not None, bytes separator not None):
        if not separator:
            raise ValueError("the separator is empty")
        self.lines, self.position = lines, lines.position
        self.separator = separator
        self.separator_data, self.separator_size = separator, len(separator)

    cdef int advance(self) except -1 nogil:
        cdef int more = self.lines.advance()
        self.records, self.position, self.handed = self.lines.records, self.lines.position, 0
        if not more:
            self.records.count = 0
        return more

    cdef inline size_t key_size(self, const uint8_t* line, size_t size) noexcept nogil:
        return mr_find_separator(line, size, self.separator_data, self.separator_size)

    cdef int put_block(self, Sink sink) except -1 nogil:
        cdef const Records* lines = &self.records
        cdef const uint8_t* line
        cdef size_t i, size, key_size, value_start, start
        for i in range(lines.count):
            line, size = lines.data + lines.spans[i].start, lines.spans[i].size
            key_size = self.key_size(line, size)
            value_start = min(key_size + self.separator_size, size)
            start = sink.data.size
            put_text_key(&sink.data, KEY_STR if lines.is_text else KEY_BYTES, line, key_size)
            put_header(&sink.data, STR if lines.is_text else BYTES, size - value_start)
            append_padded(&sink.data, line + value_start, size - value_start)
            self.meter.records_read += 1
            note_offset(sink, lines.spans[i].offset)
            end_pair(sink, start, key_size + 1, 0)
        return 0

    cdef tuple next_pair(self):
        cdef Span span = self.records.spans[self.handed]
        cdef const uint8_t* line = self.records.data + span.start
        cdef size_t key_size = self.key_size(line, span.size)
        cdef size_t value_start = min(key_size + self.separator_size, <size_t>span.size)
        self.handed += 1
        self.meter.offset = span.offset
        cdef bint is_text = self.records.is_text
        return text_of(line, key_size, is_text), text_of(line + value_start, span.size - value_start, is_text)

    def feed(self, Sink sink not None):
        cdef Phase outer = self.meter.enter(READING)
        if isinstance(sink, ObjectSink):  # Pairs go one at a time, so that a mapper's failure has its line.
            while self.advance():
                self.meter.enter(USER_CODE)
                while self.handed < self.records.count:
                    key, value = self.next_pair()
                    self.meter.records_read += 1
                    sink.put(key, value)
                self.meter.offset = -1
                self.meter.enter(READING)
        else:
            with nogil:
                while self.advance():
                    self.put_block(sink)
                    if sink.offsets != NULL:  # A mapper's failure must show before that of a later line.
                        sink.drain()
        self.meter.enter(outer)

    def __next__(self):
        if self.handed == self.records.count and not self.advance():
            self.meter.offset = -1
            raise StopIteration
        return self.next_pair()
