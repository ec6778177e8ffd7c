"""Lines, rows, columns, stored pairs and objects, each as the key and the value of a record."""
cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.kernels cimport Key, mr_ascii_prefix
from engine._core.base.memory cimport Buffer, at_hand
from engine._core.codec.keys cimport KEY_STR, decode_key, key_to_value
from engine._core.codec.values cimport decode_value
from engine._core.scan.rows cimport cell_at
from engine._core.sinks.cells cimport Block, Cell, Row
from engine._core.sinks.columns cimport FLOATS, INTS, STRS, Column, Columns, cell_in, item_of, text_of
from engine._core.sinks.sink cimport Records, Sink, Span, key_at, record_text, value_at

from .bridge cimport from_object
from .output cimport decode
from .tagged cimport (
    BYTES, FLOAT, INT, LIST, NARROW, STR, TUPLE, Frame, Value, allocate, give_up, has_failed, integer, items_of, make,
    new_sequence, none, sized,
)


cdef class Source:
    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        return False

    cdef tuple objects(self, size_t index):
        raise NotImplementedError

    cdef tuple sample(self, size_t index):
        return self.objects(index)

    cdef int interpret(self, size_t index, Sink interpreter) except -1:
        cdef size_t later = self.count - index - 1
        interpreter.meter.records_read -= later  # A mapper that reads this counter must not see the later records.
        interpreter.meter.offset = self.offset(index)
        key, value = self.objects(index)
        interpreter.put(key, value)
        interpreter.meter.records_read += later
        return 0

    cdef int64_t offset(self, size_t index) noexcept:
        return -1


@cython.final
cdef class Lines(Source):
    cdef const Records* records
    cdef size_t ascii_end  # The text is ASCII from the latest record's start up to here.

    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        cdef const Span* span = &self.records.spans[index]
        cdef const Span* last = &self.records.spans[self.count - 1]
        cdef const uint8_t* text = self.records.data + span.start
        cdef int tag = STR if self.records.is_text else BYTES
        if tag == STR and self.ascii_end <= span.start:
            self.ascii_end = span.start + mr_ascii_prefix(text, last.start + last.size - span.start)
        key[0] = integer(span.offset)
        value[0] = sized(tag | NARROW * (tag == BYTES or span.start + span.size <= self.ascii_end), text, span.size)
        return True

    cdef tuple objects(self, size_t index):
        return self.offset(index), record_text(self.records, index)

    cdef int64_t offset(self, size_t index) noexcept:
        return self.records.spans[index].offset


@cython.final
cdef class Rows(Source):
    cdef const Block* block
    cdef bint is_text

    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        cdef const Row* row = &self.block.rows[index]
        cdef Value* fields
        cdef Cell cell
        cdef size_t i
        key[0], value[0] = integer(self.block.offsets[index]), new_sequence(frame, LIST, row.width)
        if has_failed(value[0]):
            return False
        fields = items_of(value[0])
        for i in range(row.width):
            cell = cell_at(self.block, row, i)
            fields[i] = sized(STR if self.is_text else BYTES | NARROW, self.block.text + cell.start, cell.size)
        return True

    cdef tuple objects(self, size_t index):
        cdef const Row* row = &self.block.rows[index]
        cdef Cell cell
        cdef size_t i
        fields = []
        for i in range(row.width):
            cell = cell_at(self.block, row, i)
            fields.append(text_of(self.block.text + cell.start, cell.size, self.is_text))
        return self.offset(index), fields

    cdef int64_t offset(self, size_t index) noexcept:
        return self.block.offsets[index]


@cython.final
cdef class TypedRows(Source):
    cdef const Columns* rows

    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        cdef const Column* column
        cdef Value* fields
        cdef Cell cell
        cdef size_t i
        key[0], value[0] = integer(self.rows.offsets[index]), new_sequence(frame, TUPLE, self.rows.width)
        if has_failed(value[0]):
            return False
        fields = items_of(value[0])
        for i in range(self.rows.width):
            column = &self.rows.columns[i]
            if column.missing != NULL and column.missing[index]:
                fields[i] = none()
            elif column.kind == INTS or column.kind == FLOATS:
                fields[i] = make(INT if column.kind == INTS else FLOAT, (<const int64_t*>column.items)[index])
            else:
                cell = cell_in(column, index)
                fields[i] = sized(STR if column.kind == STRS else BYTES | NARROW, column.text + cell.start, cell.size)
        return True

    cdef tuple objects(self, size_t index):
        cdef size_t i
        fields = PyTuple_New(self.rows.width)
        for i in range(self.rows.width):
            field = item_of(&self.rows.columns[i], index)
            Py_INCREF(field)
            PyTuple_SET_ITEM(fields, i, field)
        return self.offset(index), fields

    cdef int64_t offset(self, size_t index) noexcept:
        return self.rows.offsets[index]


@cython.final
cdef class Batch(Source):
    cdef Sink sink

    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        cdef Key stored = key_at(self.sink, index)
        cdef const uint8_t* position = value_at(self.sink, index)
        key[0] = load_key(frame, &stored)
        value[0] = decode(frame, &position, 0)
        return not (has_failed(key[0]) or has_failed(value[0]))

    cdef tuple objects(self, size_t index):
        cdef Key stored = key_at(self.sink, index)
        return decode_key(&stored, &self.sink.scratch), decode_value(value_at(self.sink, index))

    cdef int64_t offset(self, size_t index) noexcept:
        return self.sink.offsets[index]


@cython.final
cdef class Objects(Source):
    cdef tuple pair
    cdef int64_t start

    cdef bint load(self, Frame* frame, size_t index, Value* key, Value* value) noexcept:
        frame.python_calls += 1
        key[0], value[0] = from_object(frame, self.pair[0]), from_object(frame, self.pair[1])
        return not (has_failed(key[0]) or has_failed(value[0]))

    cdef tuple objects(self, size_t index):
        return self.pair

    cdef int64_t offset(self, size_t index) noexcept:
        return self.start


cdef Value load_key(Frame* frame, const Key* stored) noexcept:
    cdef const uint8_t* position
    cdef Buffer converted
    if stored.data[0] == KEY_STR and not stored.spelling_size:
        return sized(STR, stored.data + 1, stored.size - 1)
    # No key grows more than fivefold as a value: a number of two bytes becomes one of nine at most.
    converted = at_hand(<uint8_t*>allocate(frame, 5 * stored.size + stored.spelling_size + 32))
    if converted.data == NULL:
        return give_up()
    key_to_value(&converted, stored)
    position = converted.data
    return decode(frame, &position, 0)


cdef Source of_lines(const Records* records):
    cdef Lines source = Lines.__new__(Lines)
    source.records, source.count = records, records.count
    return source


cdef Source of_rows(const Block* block, bint is_text):
    cdef Rows source = Rows.__new__(Rows)
    source.block, source.is_text, source.count = block, is_text, block.count
    return source


cdef Source of_columns(const Columns* rows):
    cdef TypedRows source = TypedRows.__new__(TypedRows)
    source.rows, source.count = rows, rows.count
    return source


cdef Source of_batch(Sink sink):
    cdef Batch source = Batch.__new__(Batch)
    source.sink, source.count = sink, sink.pending
    return source


cdef Source of_objects(object key, object value, int64_t offset):
    cdef Objects source = Objects.__new__(Objects)
    source.pair, source.start, source.count = (key, value), offset, 1
    return source
