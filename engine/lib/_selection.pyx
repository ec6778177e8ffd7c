"""The native `Fields` mapper."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer, reserve
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR, decode_key, is_text_key, put_text_key, put_value_as_key
from engine._core.codec.values cimport (
    AS_VALUE, BYTES, LIST, NONE, PICKLE, STR, TUPLE, append_padded, body_at, decode_value, encode_value, put_header,
    skip_value,
)
from engine._core.scan.rows cimport cell_at
from engine._core.sinks.cells cimport Block, Cell
from engine._core.sinks.columns cimport (
    INTS, NONES, Column, Columns, ColumnSink, column_of, put_columns, text_of, tuple_of,
)
from engine._core.sinks.sink cimport Records, Sink, end_pair, key_at, value_at

cpdef enum Shape:
    NOTHING
    ONE
    SEVERAL
    JOINED

cdef enum:
    ENCODED = 0  # This stands in place of STR or BYTES if the fields are encoded values.


cdef struct Part:
    const uint8_t* data  # It has slack.
    size_t size


cdef struct FieldRange:
    size_t start
    size_t stop  # It is 0 if the range goes to the record's end.


cdef struct Choice:
    # A choice says which fields make up the key, or the value.
    Shape shape
    Buffer ranges


cdef inline size_t stop_of(FieldRange chosen, size_t width) noexcept nogil:
    return chosen.stop if chosen.stop else max(width, chosen.start)


@cython.final
cdef class FieldSelector(ColumnSink):
    """Puts into `out` a key and a value made of some fields of each record.

    `choose()` gives a (Shape, ranges) for each of the two, or None if they are as before. It is asked only once unless
    `by_name`. A record that lacks a field goes to `too_short(offset or -1, width, wanted width, record)`.
    """

    cdef Sink out
    cdef object choose, too_short
    cdef bytes separator
    cdef const uint8_t* separator_data
    cdef size_t separator_size
    cdef bint by_name, with_key
    cdef Choice[2] choices
    cdef size_t narrowest, enough  # A record must have `narrowest` fields, and only its first `enough` can matter.
    cdef Buffer part_store, line, joined
    cdef Part* parts  # These are the `width` fields of the current record. They lie in `part_store`.
    cdef size_t width

    def __init__(
        self, meter, Sink out not None, bytes separator not None, bint with_key, bint by_name, choose, too_short,
    ):
        if not separator:
            raise ValueError("the separator is empty")
        self.out, self.choose, self.too_short = out, choose, too_short
        self.separator, self.with_key, self.by_name = separator, with_key, by_name
        self.separator_data, self.separator_size = <const uint8_t*>PyBytes_AS_STRING(separator), len(separator)
        if not by_name:
            self.ask()

    def __dealloc__(self):
        free_buffer(&self.choices[0].ranges)
        free_buffer(&self.choices[1].ranges)
        free_buffer(&self.part_store)
        free_buffer(&self.line)
        free_buffer(&self.joined)

    cdef int ask(self) except -1 with gil:
        cdef FieldRange chosen
        cdef int i
        if (choices := self.choose()) is None:
            return 0
        self.narrowest = self.enough = 0
        for i in range(2):
            shape, ranges = choices[i]
            self.choices[i].shape, self.choices[i].ranges.size = shape, 0
            for start, stop in ranges:
                chosen = FieldRange(start, stop or 0)
                append(&self.choices[i].ranges, &chosen, sizeof(FieldRange))
                self.enough = max(self.enough, chosen.stop if chosen.stop else <size_t>-1)
                if shape != JOINED:
                    self.narrowest = max(self.narrowest, chosen.stop)
        return 0

    cdef int begin(self) except -1 nogil:
        return self.ask() if self.by_name else 0

    cdef inline int add_part(self, const uint8_t* data, size_t size) except -1 nogil:
        self.part_store.size = self.width * sizeof(Part)
        (<Part*>reserve(&self.part_store, sizeof(Part)))[0] = Part(data, size)
        self.parts = <Part*>self.part_store.data
        self.width += 1
        return 0

    cdef int cut(self, const uint8_t* text, size_t size) except -1 nogil:
        cdef const uint8_t* end = text + size
        cdef const uint8_t* at = text
        self.width = 0
        while self.width < self.enough:
            at = <const uint8_t*>memchr(at, self.separator_data[0], end - at)
            if at == NULL or <size_t>(end - at) < self.separator_size:
                return self.add_part(text, end - text)
            if self.separator_size == 1 or memcmp(at, self.separator_data, self.separator_size) == 0:
                self.add_part(text, at - text)
                text = at = at + self.separator_size
            else:
                at += 1
        return 0

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef size_t i
        cdef const uint8_t* text
        if self.with_key:
            return Sink.take_records(self, records)
        self.drain()
        self.begin()
        for i in range(records.count):
            text = records.data + records.spans[i].start
            self.cut(text, records.spans[i].size)
            if self.width >= self.narrowest:
                self.put_pair(STR if records.is_text else BYTES)
            else:
                with gil:
                    record = text_of(text, records.spans[i].size, records.is_text)
                    self.too_short(records.spans[i].offset, self.width, self.narrowest, record)
        return 0

    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil:
        cdef size_t row, i
        cdef Cell cell
        if self.with_key:
            return 0
        self.drain()
        self.begin()
        for row in range(block.count):
            if block.rows[row].is_empty:
                continue
            self.width = 0
            for i in range(min(<size_t>block.rows[row].width, self.enough)):
                cell = cell_at(block, &block.rows[row], i)
                self.add_part(block.text + cell.start, cell.size)
            if self.width >= self.narrowest:
                self.put_pair(STR if is_text else BYTES)
            else:
                with gil:
                    record = [text_of(self.parts[i].data, self.parts[i].size, is_text) for i in range(self.width)]
                    self.too_short(block.offsets[row], self.width, self.narrowest, record)
        return 1

    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil:
        cdef Column offsets = column_of(INTS, rows.offsets)
        self.drain()
        self.begin()
        if self.with_key or self.choices[0].shape == JOINED or rows.width < self.narrowest:
            return put_columns(self, &offsets, rows.columns - 1, rows.count)
        self.line.size = 0
        cdef size_t key_count = self.list_columns(&self.choices[0], rows)
        self.list_columns(&self.choices[1], rows)
        return put_columns(self.out, <Column*>self.line.data, <Column*>self.line.data + key_count, rows.count)

    cdef Py_ssize_t list_columns(self, const Choice* choice, const Columns* rows) except -1 nogil:
        # Appends to `line`, and returns how many columns that then has.
        cdef const FieldRange* ranges = <const FieldRange*>choice.ranges.data
        cdef size_t i
        cdef Column head = column_of(NONES, NULL)
        if choice.shape == SEVERAL:
            head = tuple_of(count_of(choice, rows.width))
        if choice.shape != ONE:
            append(&self.line, &head, sizeof(Column))
        for i in range(choice.ranges.size // sizeof(FieldRange)):
            append(
                &self.line,
                rows.columns + min(ranges[i].start, rows.width),
                (stop_of(ranges[i], rows.width) - ranges[i].start) * sizeof(Column),
            )
        return self.line.size // sizeof(Column)

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef int tag
        self.begin()
        for i in range(self.pending):
            tag = self.take_apart(key_at(self, i), value_at(self, i))
            if self.width >= self.narrowest:
                self.put_pair(tag)
            else:
                with gil:
                    self.too_short(self.meter.offset, self.width, self.narrowest, decode_value(value_at(self, i)))
        return 0

    cdef int take_apart(self, Key key, const uint8_t* value) except -1 nogil:
        # Fills `parts`, and returns what they are: STR, BYTES or ENCODED.
        cdef size_t size, _
        cdef const uint8_t* p
        if value[0] >= PICKLE and not self.with_key:
            value = self.as_tuple(value)
        if self.with_key:
            if not is_text_key(key.data[0]) or value[0] not in (STR, BYTES, NONE):
                return refuse("a key and a value that are text or bytes", &key, value)
            self.line.size = 0
            append_padded(&self.line, key.data + 1, key.size - 1)
            if value[0] != NONE:
                append(&self.line, self.separator_data, self.separator_size)
                p = body_at(value, &size)
                append_padded(&self.line, p, size)
            self.cut(self.line.data, self.line.size)
            return STR if key.data[0] == KEY_STR and value[0] != BYTES else BYTES
        if value[0] not in (STR, BYTES, TUPLE, LIST):
            return refuse("text, bytes, a tuple or a list", NULL, value)
        p = body_at(value, &size)
        if value[0] == STR or value[0] == BYTES:
            self.cut(p, size)
            return value[0]
        self.width = 0
        for _ in range(min(size, self.enough)):
            value, p = p, skip_value(p)
            self.add_part(value, p - value)
        return self.bare_parts() if self.choices[0].shape == JOINED else ENCODED

    cdef const uint8_t* as_tuple(self, const uint8_t* value) except NULL with gil:
        # Returns a long list or a named tuple as a plain tuple, which native code can walk.
        record = decode_value(value)
        if not isinstance(record, (list, tuple)):
            return value
        self.line.size = 0
        encode_value(&self.line, tuple(record), AS_VALUE)
        return self.line.data

    cdef int bare_parts(self) except -1 nogil:
        cdef size_t i
        cdef uint8_t tag = BYTES if self.width and self.parts[0].data[0] == BYTES else STR
        for i in range(self.width):
            if self.parts[i].data[0] != tag:
                return refuse("fields that are all text or all bytes, to join them", NULL, self.parts[i].data)
            self.parts[i].data = body_at(self.parts[i].data, &self.parts[i].size)
        return tag

    cdef int put_pair(self, uint8_t tag) except -1 nogil:
        cdef Buffer* data = &self.out.data
        cdef size_t start = data.size, key_size, spelling_size
        cdef Part text
        if tag != ENCODED and (self.choices[0].shape == ONE or self.choices[0].shape == JOINED):
            self.find_text(&self.choices[0], &text)
            key_size = put_text_key(data, KEY_STR if tag == STR else KEY_BYTES, text.data, text.size)
        else:
            self.scratch.size = 0
            self.put_choice(&self.scratch, &self.choices[0], tag)
            key_size = put_value_as_key(data, self.scratch.data)
        spelling_size = data.size - start - key_size
        self.put_choice(data, &self.choices[1], tag)
        return end_pair(self.out, start, key_size, spelling_size)

    cdef int find_text(self, const Choice* choice, Part* text) except -1 nogil:
        cdef const FieldRange* ranges = <const FieldRange*>choice.ranges.data
        cdef size_t i, field, filled = self.width
        if choice.shape == ONE:
            text[0] = self.parts[ranges[0].start]
            return 0
        while filled and not self.parts[filled - 1].size:
            filled -= 1
        self.joined.size = 0
        reserve(&self.joined, 0)
        for i in range(choice.ranges.size // sizeof(FieldRange)):
            for field in range(ranges[i].start, stop_of(ranges[i], filled)):
                if field < filled:
                    append_padded(&self.joined, self.parts[field].data, self.parts[field].size)
                append(&self.joined, self.separator_data, self.separator_size)
        text[0] = Part(self.joined.data, self.joined.size - min(self.joined.size, self.separator_size))
        return 0

    cdef int put_choice(self, Buffer* out, const Choice* choice, uint8_t tag) except -1 nogil:
        cdef const FieldRange* ranges = <const FieldRange*>choice.ranges.data
        cdef size_t i, field
        cdef Part text
        if choice.shape == NOTHING:
            return append_byte(out, NONE)
        if choice.shape != SEVERAL:
            self.find_text(choice, &text)
            return put_part(out, text, tag)
        put_header(out, TUPLE, count_of(choice, self.width))
        for i in range(choice.ranges.size // sizeof(FieldRange)):
            for field in range(ranges[i].start, stop_of(ranges[i], self.width)):
                put_part(out, self.parts[field], tag)
        return 0


cdef inline int put_part(Buffer* out, Part part, uint8_t tag) except -1 nogil:
    if tag != ENCODED:
        put_header(out, tag, part.size)
    return append_padded(out, part.data, part.size)


cdef size_t count_of(const Choice* choice, size_t width) noexcept nogil:
    cdef const FieldRange* ranges = <const FieldRange*>choice.ranges.data
    cdef size_t i, count = 0
    for i in range(choice.ranges.size // sizeof(FieldRange)):
        count += stop_of(ranges[i], width) - ranges[i].start
    return count


cdef int refuse(const char* wanted, const Key* key, const uint8_t* value) except -1 with gil:
    cdef Buffer scratch = Buffer(NULL, 0, 0)
    try:
        given = decode_value(value) if key == NULL else (decode_key(key, &scratch), decode_value(value))
    finally:
        free_buffer(&scratch)
    raise TypeError(f"Fields needs {wanted.decode()}, not {given!r:.80}")
