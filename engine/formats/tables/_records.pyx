"""The records of a table: lists of fields, or tuples of some columns, converted."""
cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memset

from engine._core.base.kernels cimport mr_likely
from engine._core.base.memory cimport Buffer, append, free_buffer, reserve
from engine._core.base.meter cimport READING, USER_CODE, Meter, Phase
from engine._core.codec.keys cimport put_int_key
from engine._core.codec.values cimport BYTES, LIST, STR, append_padded, put_header
from engine._core.scan.rows cimport RowScanner, cell_at, row_size, unquoted
from engine._core.sinks.cells cimport Block, Cell, Row
from engine._core.sinks.columns cimport (
    FLOATS, INTS, OBJECTS, STRS, Column, Columns, ColumnSink, Kind, column_of, item_of, put_columns, text_of, tuple_of,
)
from engine._core.sinks.sink cimport ObjectSink, Sink, end_pair


cdef extern from "numbers.h" nogil:
    bint mr_parse_int(const uint8_t* text, size_t size, int64_t* number)
    bint mr_parse_float(const uint8_t* text, size_t size, double* number)

cdef enum:
    # An item's *state* is 0 once it is parsed, or else one of these.
    MISSING = 1
    FOR_PYTHON = 2


cdef class ListRecords:
    """(offset, list of fields) for each row. With `bare_lines` an empty line has no fields, as in Python's csv."""

    cdef RowScanner rows
    cdef Block* block
    cdef Meter meter
    cdef size_t handed
    cdef bint bare_lines
    cdef ColumnSink column_sink  # This is the sink that is being fed, if that is a ColumnSink. Otherwise it is None.

    def __cinit__(self, RowScanner rows not None, *args):
        self.rows, self.block, self.meter = rows, &rows.block, rows.meter

    def __init__(self, rows, bint bare_lines):
        self.bare_lines = bare_lines

    cdef int advance(self) except -1 nogil:
        return self.rows.advance()

    cdef inline size_t width_of(self, const Row* row) noexcept nogil:
        return 0 if row.is_empty and self.bare_lines else row.width

    cdef object record(self, size_t index):
        cdef const Row* row = &self.block.rows[index]
        cdef size_t i, width = self.width_of(row)
        cdef Cell cell
        fields = PyList_New(width)
        for i in range(width):
            cell = cell_at(self.block, row, i)
            field = text_of(self.block.text + cell.start, cell.size, self.rows.is_text)
            Py_INCREF(field)
            PyList_SET_ITEM(fields, i, field)
        return fields

    cdef int put_encoded(self, Sink sink) except -1 nogil:
        cdef size_t index, i, start, key_size
        cdef const Row* row
        cdef Cell cell
        if self.column_sink is not None and not self.column_sink.take_rows(self.block, self.rows.is_text):
            return self.put_objects(sink)
        self.meter.records_read += self.block.count
        if self.column_sink is not None:
            return 0
        for index in range(self.block.count):
            row, start = &self.block.rows[index], sink.data.size
            put_int_key(&sink.data, self.block.offsets[index])
            key_size = sink.data.size - start
            put_header(&sink.data, LIST, self.width_of(row))
            for i in range(self.width_of(row)):
                cell = cell_at(self.block, row, i)
                put_header(&sink.data, STR if self.rows.is_text else BYTES, cell.size)
                append_padded(&sink.data, self.block.text + cell.start, cell.size)
            end_pair(sink, start, key_size, 0)
        return 0

    cdef int put_objects(self, Sink sink) except -1 with gil:
        cdef size_t i
        self.meter.enter(USER_CODE)
        for i in range(self.block.count):
            self.meter.records_read += 1
            self.meter.offset = self.block.offsets[i]
            sink.put(self.block.offsets[i], self.record(i))
        self.meter.offset = -1
        return 0

    def feed(self, Sink sink not None):
        """Put every record into the sink."""
        cdef bint wants_objects = isinstance(sink, ObjectSink)
        cdef Phase outer = self.meter.enter(READING)
        self.column_sink = sink if isinstance(sink, ColumnSink) else None
        with nogil:
            while self.advance():
                if wants_objects:
                    self.put_objects(sink)
                else:
                    self.meter.enter(sink.phase)
                    self.put_encoded(sink)
                self.meter.enter(READING)
        self.meter.enter(outer)

    def __iter__(self):
        return self

    def __next__(self):
        if self.handed >= self.block.count:
            self.handed = 0
            if not self.advance():
                self.meter.offset = -1
                raise StopIteration
        self.handed += 1
        self.meter.offset = self.block.offsets[self.handed - 1]
        return self.meter.offset, self.record(self.handed - 1)


cdef struct ColumnSource:
    # This says where one column's items come from, and how they are read.
    size_t field  # The items are each row's field of this index.
    const uint8_t* null_texts  # These texts mean None. Each follows its size, which is one byte.
    const uint8_t* null_texts_end
    bint words_first  # One of those texts might also parse, so they are tried first.
    bint spaced  # A space after the separator is no part of the field.
    bint doubts_points  # A point before three digits may mark thousands, which Python is to judge.


cdef inline bint is_null_text(const ColumnSource* source, const uint8_t* text, size_t size) noexcept nogil:
    cdef const uint8_t* null_text = source.null_texts
    while null_text < source.null_texts_end:
        if null_text[0] == size and memcmp(null_text + 1, text, size) == 0:
            return True
        null_text += 1 + null_text[0]
    return False


cdef inline Cell field_in(const Block* block, size_t row, const ColumnSource* source) noexcept nogil:
    cdef Cell cell = cell_at(block, &block.rows[row], source.field)
    if source.spaced and cell.size and block.text[cell.start] == ord(" "):
        cell = Cell(cell.start + 1, cell.size - 1)
        if cell.size and cell.start < block.spare and block.text[cell.start] == ord('"'):
            return unquoted(block, cell)
    return cell


cdef uint8_t parse_item(
    const Block* block, size_t row, const ColumnSource* source, Kind kind, int64_t* item
) noexcept nogil:
    # Returns the item's state.
    cdef Cell cell = field_in(block, row, source)
    cdef const uint8_t* text = block.text + cell.start
    if not (source.words_first and is_null_text(source, text, cell.size)):
        if kind == INTS:
            if cell.size > 2 and memcmp(text + cell.size - 2, b".0", 2) == 0:  # This is how pandas writes an int.
                if ord("0") <= text[cell.size - 3] <= ord("9") and mr_parse_int(text, cell.size - 2, item):
                    return 0
            elif mr_parse_int(text, cell.size, item):
                return 0
        elif kind == FLOATS:
            if not (source.doubts_points and cell.size > 4 and text[cell.size - 4] == ord(".")):
                if mr_parse_float(text, cell.size, <double*>item):
                    return 0
        elif kind != OBJECTS:
            (<Cell*>item)[0] = cell
            return 0
    item[0] = 0
    return MISSING if is_null_text(source, text, cell.size) else FOR_PYTHON


cdef uint8_t parse_column(
    const Block* block, const ColumnSource* source, Kind kind, int64_t* items, uint8_t* states
) noexcept nogil:
    # Returns the union of the states.
    memset(states, 0, block.count)
    if source.words_first or source.spaced or source.doubts_points or kind == OBJECTS:
        return parse_each(block, source, OBJECTS, kind, items, states)
    if kind == INTS:
        return parse_each(block, source, INTS, kind, items, states)
    if kind == FLOATS:
        return parse_each(block, source, FLOATS, kind, items, states)
    return parse_each(block, source, STRS, kind, items, states)


cdef inline uint8_t parse_each(
    const Block* block, const ColumnSource* source, Kind usual, Kind kind, int64_t* items, uint8_t* states
) noexcept nogil:
    # Unquoted items of the `usual` kind stay in this loop. That is a constant, so each kind has a loop of its own.
    cdef const Row* rows = block.rows
    cdef const uint32_t* ends = block.ends + source.field
    cdef const uint8_t* text = block.text
    cdef size_t i, start, size, count = block.count, gap = block.gap
    cdef bint is_first = not source.field
    cdef uint8_t seen = 0
    for i in range(count):
        start = rows[i].start if is_first else (ends + rows[i].first - 1)[0] + gap
        size = ends[rows[i].first] - start
        if usual == INTS:
            if mr_likely(mr_parse_int(text + start, size, &items[i])):
                continue
        elif usual == FLOATS:
            if mr_likely(mr_parse_float(text + start, size, <double*>&items[i])):
                continue
        elif usual == STRS and text[start] != ord('"'):
            (<Cell*>items)[i] = Cell(start, size)
            continue
        states[i] = parse_item(block, i, source, kind, &items[i])
        seen |= states[i]
    return seen


@cython.final
cdef class TupleRecords(ListRecords):
    """(offset, tuple) for each row. Each of `columns` has a ColumnSource's fields, a `kind`, and `missing` texts.

    What does not parse natively goes to `rules.convert(column's place, field)`. If that raises, so does, or passes over
    the row, `rules.bad_value(offset, row, place, field, error)`. The scanner's sieve has to take out each row that
    lacks a column.
    """

    cdef object rules
    cdef list null_texts  # It keeps alive the bytes that the sources point to.
    cdef list objects  # It is as ColumnSink.take_columns() takes it.
    cdef size_t width
    cdef Buffer source_store, column_store, items, states
    cdef ColumnSource* sources
    # There is one for each wanted column. columns[-1] is a TUPLES column that stands for the whole row.
    cdef Column* columns
    cdef bint has_objects  # Some of the block's items are in `objects`.

    def __init__(self, rows, columns, rules):
        cdef ColumnSource source
        cdef Column column = tuple_of(len(columns))
        cdef bytes null_texts
        self.rules, self.null_texts = rules, []
        append(&self.column_store, &column, sizeof(Column))
        for given in columns:
            null_texts = b"".join([bytes([len(null_text)]) + null_text for null_text in given.missing])
            self.null_texts.append(null_texts)
            source = ColumnSource(
                given.field, null_texts, <const uint8_t*>null_texts + len(null_texts), given.words_first, given.spaced,
                given.doubts_points,
            )
            column = column_of(given.kind, NULL)
            append(&self.source_store, &source, sizeof(ColumnSource))
            append(&self.column_store, &column, sizeof(Column))
            if self.rows.sieve is None or source.field >= self.rows.sieve.narrowest:
                raise ValueError("a row could lack a column")
        self.sources, self.columns = <ColumnSource*>self.source_store.data, <Column*>self.column_store.data + 1
        self.width = len(columns)

    def __dealloc__(self):
        free_buffer(&self.source_store)
        free_buffer(&self.column_store)
        free_buffer(&self.items)
        free_buffer(&self.states)

    cdef int advance(self) except -1 nogil:
        while self.rows.advance():
            if self.parse() & FOR_PYTHON:
                self.convert()
            if self.block.count:
                return 1
        return 0

    cdef object row_text(self, size_t index):
        cdef const Row* row = &self.block.rows[index]
        return text_of(self.block.text + row.start, min(row_size(self.block, row), <size_t>4000), False)

    cdef int parse(self) except -1 nogil:
        cdef size_t i, count = self.block.count
        cdef int64_t* items = <int64_t*>reserve(&self.items, self.width * count * sizeof(int64_t))
        cdef uint8_t* states = reserve(&self.states, self.width * count)
        cdef uint8_t seen, all_seen = 0
        cdef Column* column
        self.has_objects = False
        for i in range(self.width):
            column = &self.columns[i]
            seen = parse_column(self.block, &self.sources[i], column.kind, items, states)
            column.items, column.missing, column.text = items, states if seen else NULL, self.block.text
            all_seen |= FOR_PYTHON if column.kind == OBJECTS else seen
            items, states = items + count, states + count
        return all_seen

    cdef int convert(self) except -1 with gil:
        # Settles the items that are FOR_PYTHON, and closes the gaps that bad rows leave.
        cdef Block* block = self.block
        cdef int64_t* items = <int64_t*>self.items.data
        cdef uint8_t* states = self.states.data
        cdef size_t row, i, count = block.count, kept = 0
        cdef Cell cell
        cdef list objects = [{} if self.columns[i].kind == OBJECTS else None for i in range(self.width)]
        convert = self.rules.convert
        for row in range(count):
            self.meter.offset = block.offsets[row]
            for i in range(self.width):
                items[i * count + kept], states[i * count + kept] = items[i * count + row], states[i * count + row]
                if objects[i] is not None:
                    (<dict>objects[i]).pop(kept, None)  # A bad row may have left one here.
                if states[i * count + kept] != FOR_PYTHON:
                    continue
                cell = field_in(block, row, &self.sources[i])
                field = text_of(block.text + cell.start, cell.size, self.rows.is_text)
                try:
                    value = convert(i, field)
                except MemoryError:
                    raise
                except Exception as error:
                    self.rules.bad_value(block.offsets[row], self.row_text(row), i, field, error)
                    break
                states[i * count + kept] = value is None
                if value is None:
                    continue
                if self.columns[i].kind == FLOATS:
                    (<double*>items)[i * count + kept] = value
                elif self.columns[i].kind == INTS and (value if value >= 0 else ~value).bit_length() < 64:
                    items[i * count + kept] = value
                else:
                    if objects[i] is None:
                        objects[i] = {}
                    objects[i][kept] = value
            else:
                block.rows[kept], block.offsets[kept] = block.rows[row], block.offsets[row]
                kept += 1
        self.meter.offset = -1
        block.count = kept
        for found in objects:
            if found is not None:
                self.has_objects = True
                (<dict>found).pop(kept, None)
        self.objects = objects
        return 0

    cdef object record(self, size_t index):
        cdef size_t i
        fields = PyTuple_New(self.width)
        for i in range(self.width):
            if self.has_objects and self.objects[i] is not None and index in <dict>self.objects[i]:
                field = (<dict>self.objects[i])[index]
            else:
                field = item_of(&self.columns[i], index)
            Py_INCREF(field)
            PyTuple_SET_ITEM(fields, i, field)
        return fields

    cdef int put_encoded(self, Sink sink) except -1 nogil:
        cdef Columns rows = Columns(self.columns, self.width, self.block.offsets, self.block.count)
        cdef Column offsets = column_of(INTS, self.block.offsets)
        if self.has_objects and (self.column_sink is None or not self.column_sink.takes_objects):
            return self.put_objects(sink)
        self.meter.records_read += rows.count
        if self.column_sink is None:
            return put_columns(sink, &offsets, self.columns - 1, rows.count)
        if self.has_objects:
            return self.column_sink.take_columns(&rows, self.objects)
        return self.column_sink.take_columns(&rows, None)
