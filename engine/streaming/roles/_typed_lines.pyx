r"""Typed pairs as lines that any byte-order sort can group: `key<TAB>value`, in the fields of _literals.pxd.

Keys that are equal have the same first field, so 1.0 and True are written as 1. Where that field would not give the
key back, its own spelling follows as a third one. A key that equals no plain one, such as Decimal("0.1"), has `\#`
and its compared bytes in hex for its first field.
"""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key, mr_compare, mr_equal, mr_find_any
from engine._core.base.memory cimport Buffer, append_byte, clear, free_buffer
from engine._core.base.meter cimport WRITING
from engine._core.codec.keys cimport KEY_STR, key_to_value, put_value_as_key, value_to_key
from engine._core.codec.values cimport append_padded, skip_value
from engine._core.scan.scanners cimport Scanner
from engine._core.shuffle.segments cimport Segments
from engine._core.sinks.sink cimport Sink, Span, key_at, value_at
from engine.formats.sequence._text_forms cimport put_hex
from engine.streaming.roles._literals cimport parse_field, put_field, put_text_field

from engine.errors import InputError, describe

cdef enum:
    TAB = 9
    WRITE_SIZE = 64 << 10


@cython.final
cdef class TypedLineWriter(Sink):
    """Writes the lines through `write(bytes)`, which takes them all."""

    cdef object write
    cdef Buffer out, compared

    def __init__(self, meter, write):
        self.phase = WRITING
        self.write = write

    def __dealloc__(self):
        free_buffer(&self.out)
        free_buffer(&self.compared)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        for i in range(self.pending):
            key = key_at(self, i)
            self.put_line(&key, value_at(self, i))
        return 0

    def put_segments(self, Segments source not None):
        """Write the values that the segments hold, however many their counts say that they stand for."""
        cdef const uint8_t* value
        self.drain()
        while source.advance():
            value = source.segment.values
            while value < source.segment.values + source.segment.values_size:
                self.put_line(&source.segment.key, value)
                value = skip_value(value)

    cdef inline int put_line(self, const Key* key, const uint8_t* value) except -1 nogil:
        if key.data[0] == KEY_STR:
            put_text_field(&self.out, key.data + 1, key.size - 1)
        else:
            self.put_plain_key(key)
        append_byte(&self.out, TAB)
        put_field(&self.out, value)
        if key.spelling_size:
            append_byte(&self.out, TAB)
            put_field(&self.out, key.spelling)
        append_byte(&self.out, ord("\n"))
        return self.write_out() if self.out.size >= WRITE_SIZE else 0

    cdef int put_plain_key(self, const Key* key) except -1 nogil:
        cdef Key plain = Key(key.data, key.size, NULL, 0)
        self.scratch.size = self.compared.size = 0
        key_to_value(&self.scratch, &plain)
        if key.spelling_size:
            value_to_key(&self.compared, self.scratch.data, False)
            if mr_compare(self.compared.data, self.compared.size, key.data, key.size):
                append_byte(&self.out, ord("\\"))
                append_byte(&self.out, ord("#"))
                return put_hex(&self.out, key.data, key.size, False)
        return put_field(&self.out, self.scratch.data)

    cdef int write_out(self) except -1 with gil:
        if self.out.size:
            self.write(PyBytes_FromStringAndSize(<const char*>self.out.data, self.out.size))
        clear(&self.out)
        return 0

    def close(self):
        self.flush()
        self.write_out()


@cython.final
cdef class TypedLineSegments(Segments):
    """The pairs of a scanner's lines. With `sorted`, it is an error if their keys go back."""

    cdef Scanner lines
    cdef str path
    cdef bint sorted, ended
    cdef size_t taken  # This many lines of the scanner's block have been read.
    cdef uint64_t line_number
    cdef Buffer first_field, key, values, scratch

    def __init__(self, meter, Scanner lines not None, str path, bint sorted):
        self.lines = lines
        self.path = path
        self.sorted = sorted

    def __dealloc__(self):
        free_buffer(&self.first_field)
        free_buffer(&self.key)
        free_buffer(&self.values)
        free_buffer(&self.scratch)

    cdef int advance(self) except -1 nogil:
        if not self.ended and self.taken == self.lines.records.count:
            self.taken = 0
            self.ended = not self.lines.advance()
        return 0 if self.ended else self.read_segment()

    cdef int read_segment(self) except -1 with gil:
        cdef const Span* span
        try:
            self.read_lines()
        except (InputError, MemoryError):
            raise
        except Exception as error:
            span = &self.lines.records.spans[self.taken]
            raise InputError(
                f"the line is not one that `mrengine task map` writes ({describe(error)})",
                path=self.path,
                line=self.line_number,
                record=(<const char*>self.lines.records.data + span.start)[:min(span.size, 1000u)],
            ) from error
        return 1

    cdef int read_lines(self) except -1:
        # The block's next lines, for as long as they have one key.
        cdef const uint8_t* line
        cdef size_t size, key_size, value_end
        self.values.size = self.segment.count = 0
        while self.taken < self.lines.records.count:
            line = self.lines.records.data + self.lines.records.spans[self.taken].start
            size, key_size = self.lines.records.spans[self.taken].size, self.first_field.size - 1
            if not self.segment.count:
                key_size = mr_find_any(line, size, TAB, TAB, TAB, TAB)
            elif size <= key_size or not mr_equal(line, self.first_field.data, key_size + 1):
                break
            self.line_number += 1
            if key_size == size:
                raise ValueError("it has no tab")
            value_end = key_size + 1 + mr_find_any(line + key_size + 1, size - key_size - 1, TAB, TAB, TAB, TAB)
            if not self.segment.count:
                self.start_key(line, key_size, value_end, size)
            parse_field(&self.values, line + key_size + 1, value_end - key_size - 1)
            self.segment.count += 1
            self.taken += 1
        self.segment.values, self.segment.values_size = self.values.data, self.values.size
        return 0

    cdef int start_key(self, const uint8_t* line, size_t key_size, size_t value_end, size_t size) except -1:
        if self.sorted and self.first_field.size:
            if mr_compare(line, key_size + 1, self.first_field.data, self.first_field.size) < 0:
                raise InputError(
                    "the lines are not in byte order, so a key's values may be apart; sort them with `LC_ALL=C sort`",
                    path=self.path,
                    line=self.line_number,
                )
        self.first_field.size = self.scratch.size = self.key.size = 0
        append_padded(&self.first_field, line, key_size + 1)
        if value_end < size:
            parse_field(&self.scratch, line + value_end + 1, size - value_end - 1)
        else:
            parse_field(&self.scratch, line, key_size)
        size = put_value_as_key(&self.key, self.scratch.data)
        self.segment.key = Key(self.key.data, size, self.key.data + size, self.key.size - size)
        return 0
