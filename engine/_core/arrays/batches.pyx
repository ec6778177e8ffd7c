"""The two ends of a batch mapper: records gathered into batches, and arrays put into a sink."""
cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

from engine._core.base.kernels cimport MR_SLACK, Key, mr_copy, mr_put_utf8
from engine._core.base.memory cimport Buffer, append, free_buffer, reserve
from engine._core.codec.keys cimport decode_key
from engine._core.codec.values cimport decode_value
from engine._core.sinks.cells cimport Cell
from engine._core.sinks.columns cimport (
    BOOLS, BYTESES, FLOATS, INTS, NONES, STRS, TUPLES, Column, Columns, ColumnSink, Kind, cell_in, column_of,
    put_columns, text_of,
)
from engine._core.sinks.sink cimport Records, Sink, key_at, record_text, value_at

cdef enum:
    MAX_BATCH_BYTES = 8 << 20


@cython.final
cdef class Memory:
    """Bytes that an array can be a view of. They stay in place once they have been handed over."""

    cdef Buffer buffer

    def __dealloc__(self):
        free_buffer(&self.buffer)

    def __getbuffer__(self, Py_buffer* view, int flags):
        reserve(&self.buffer, 0)
        PyBuffer_FillInfo(view, self, self.buffer.data, self.buffer.size, False, flags)


cdef Memory hand_over(Buffer* buffer):
    # Moves the buffer's bytes into a Memory, with no copy, and leaves the buffer empty.
    cdef Memory memory = Memory()
    memory.buffer, buffer[0] = buffer[0], Buffer(NULL, 0, 0)
    return memory


cdef struct GatheredColumn:
    # These grow into the arrays of one Column. The cells of a text column point into `text`.
    Buffer items, missing, text


@cython.final
cdef class Batcher(ColumnSink):
    """Gathers up to `size` records, and calls `on_pairs(keys, values, first offset or -1)` or, for a table's columns,
    `on_columns(offsets, [(items, missing, text, objects by row), ...])`, whose parts are Memory.
    """

    cdef object on_pairs, on_columns
    cdef size_t size, weight  # `size` limits a batch's records, and `weight` counts the bytes gathered so far.
    cdef list keys, values, objects
    # The first is of the batch's first record, and the second of the pair in put().
    cdef int64_t first_offset, pending_offset
    cdef size_t rows, width  # That many rows of a table are gathered, in `width` columns.
    cdef Buffer offsets, store  # `gathered` points into `store`.
    cdef GatheredColumn* gathered

    def __init__(self, meter, size_t size, on_pairs, on_columns):
        self.size, self.on_pairs, self.on_columns = size, on_pairs, on_columns
        self.keys, self.values = [], []
        self.pending_offset = -1
        self.takes_objects = True

    def __dealloc__(self):
        self.free_columns()
        free_buffer(&self.store)

    cdef void free_columns(self) noexcept nogil:
        cdef size_t i
        for i in range(self.width):
            free_buffer(&self.gathered[i].items)
            free_buffer(&self.gathered[i].missing)
            free_buffer(&self.gathered[i].text)
        free_buffer(&self.offsets)
        self.rows = self.width = 0

    cpdef int put(self, key, value) except -1:
        Sink.put(self, key, value)  # Encoding copies the value, which its mapper may change later.
        if self.pending:
            self.pending_offset = self.meter.offset
            try:
                self.drain()
            finally:
                self.pending_offset = -1
        return 0

    cdef int add(self, key, value, size_t weight, int64_t offset) except -1:
        if not self.keys:
            self.first_offset = offset
        self.keys.append(key)
        self.values.append(value)
        self.weight += weight
        if <size_t>len(self.keys) >= self.size or self.weight >= MAX_BATCH_BYTES:
            self.deliver()
        return 0

    cdef int consume(self) except -1 nogil:
        cdef size_t i
        cdef Key key
        with gil:
            for i in range(self.pending):
                key = key_at(self, i)
                value, weight = decode_value(value_at(self, i)), key.size + self.pairs[i].value_size
                self.add(decode_key(&key, &self.scratch), value, weight, self.pending_offset)
        return 0

    cdef int take_records(self, const Records* records) except -1 nogil:
        cdef size_t i
        self.drain()
        with gil:
            for i in range(records.count):
                offset = records.spans[i].offset
                self.add(offset, record_text(records, i), records.spans[i].size, offset)
        return 0

    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil:
        cdef size_t i, count, first = 0
        while first < rows.count:
            if not self.rows:
                self.begin(rows.width)
            count = min(rows.count - first, self.size - self.rows)
            append(&self.offsets, rows.offsets + first, count * sizeof(int64_t))
            for i in range(self.width):
                self.weight += gather(&self.gathered[i], &rows.columns[i], first, count)
            if objects is not None:
                self.gather_objects(objects, first, count)
            first += count
            self.rows += count
            if self.rows == self.size or self.weight >= MAX_BATCH_BYTES:
                self.deliver()
        return 0

    cdef int begin(self, size_t width) except -1 nogil:
        cdef size_t i, expected = min(self.size, MAX_BATCH_BYTES // (8 * width))
        cdef size_t size = width * sizeof(GatheredColumn)
        self.gathered = <GatheredColumn*>memset(reserve(&self.store, size), 0, size)
        self.width = width
        reserve(&self.offsets, 8 * expected)
        for i in range(width):
            reserve(&self.gathered[i].items, 8 * expected)
            reserve(&self.gathered[i].missing, expected)
        return 0

    cdef int gather_objects(self, list objects, size_t first, size_t count) except -1 with gil:
        if self.objects is None:
            self.objects = [{} for _ in objects]
        for kept, found in zip(self.objects, objects):
            for row in range(first, first + count) if found else ():
                if row in found:
                    kept[self.rows + row - first] = found[row]
        return 0

    cdef int deliver(self) except -1 with gil:
        # Gives the batch to Python, and starts an empty one.
        cdef size_t i
        cdef GatheredColumn* column
        self.weight = 0
        if self.keys:
            keys, values, self.keys, self.values = self.keys, self.values, [], []
            self.on_pairs(keys, values, self.first_offset)
        if self.rows:
            columns = []
            for i in range(self.width):
                column = &self.gathered[i]
                memset(reserve(&column.text, MR_SLACK), 0, MR_SLACK)
                column.text.size += MR_SLACK
                objects = None if self.objects is None else self.objects[i]
                columns.append((hand_over(&column.items), hand_over(&column.missing), hand_over(&column.text), objects))
            self.rows, self.objects = 0, None
            self.on_columns(hand_over(&self.offsets), columns)
        return 0

    def flush(self):
        Sink.flush(self)
        self.deliver()

    def discard(self):
        Sink.discard(self)
        self.keys, self.values, self.objects = [], [], None
        self.free_columns()


cdef Py_ssize_t gather(GatheredColumn* to, const Column* column, size_t first, size_t count) except -1 nogil:
    # Returns how many bytes it took.
    cdef size_t i, size = 0, start = to.text.size
    cdef Cell* cells
    cdef Cell cell
    cdef uint8_t* text
    if column.missing == NULL:
        memset(reserve(&to.missing, count), 0, count)
        to.missing.size += count
    else:
        append(&to.missing, column.missing + first, count)
    if column.kind != STRS and column.kind != BYTESES:
        append(&to.items, <const int64_t*>column.items + first, count * sizeof(int64_t))
        return 8 * count
    for i in range(count):
        size += cell_in(column, first + i).size
    cells = <Cell*>reserve(&to.items, count * sizeof(Cell))
    text = reserve(&to.text, size) - start
    to.items.size += count * sizeof(Cell)
    to.text.size += size
    for i in range(count):
        cell = cell_in(column, first + i)
        mr_copy(text + start, column.text + cell.start, cell.size)
        cells[i] = Cell(start, cell.size)
        start += cell.size
    return 8 * count + size


cdef const Cell* checked_cells(const uint8_t[::1] cells, const uint8_t[::1] text, size_t count) except NULL:
    # Returns the cells, once it is sure that all lie in the text and have slack. Python code may have changed them.
    cdef const Cell* first = <const Cell*>start_of(cells, count * sizeof(Cell))
    cdef uint64_t end = 0
    cdef size_t i
    for i in range(count):
        end = max(end, <uint64_t>first[i].start + first[i].size)
    start_of(text, end + MR_SLACK)
    return first


cdef const uint8_t* start_of(const uint8_t[::1] view, size_t min_size) except NULL:
    if <size_t>view.shape[0] < min_size:
        raise ValueError("an array is shorter than its column")
    return &view[0] if view.shape[0] else <const uint8_t*>b""


def put_arrays(Sink out not None, list keys, list values, size_t count):
    """Put `count` pairs into the sink. Both lists have a (kind, items, missing, text, width, step) for each Column,
    with arrays of bytes or None in place of its pointers.
    """
    cdef Buffer store = Buffer(NULL, 0, 0)
    cdef Column column
    cdef size_t needed, key_count = len(keys)
    try:
        for kind, items, missing, text, width, step in keys + values:
            column = column_of(<Kind><int>kind, NULL)
            column.width, column.step = width, step
            needed = count if step else 1
            if column.kind == STRS or column.kind == BYTESES:
                column.items, column.text = checked_cells(items, text, needed), start_of(text, 0)
            elif column.kind in (INTS, FLOATS, BOOLS):
                column.items = start_of(items, needed * (1 if column.kind == BOOLS else 8))
            elif column.kind != TUPLES and column.kind != NONES:
                raise ValueError("this kind of column has no native form")
            if missing is not None:
                column.missing = start_of(missing, needed)
            append(&store, &column, sizeof(Column))
        with nogil:
            put_columns(out, <const Column*>store.data, <const Column*>store.data + key_count, count)
    finally:
        free_buffer(&store)


def cells_as_list(const uint8_t[::1] cells, const uint8_t[::1] text, bint is_text):
    """Return the str or bytes of each Cell."""
    cdef size_t i, count = cells.shape[0] // sizeof(Cell)
    cdef const Cell* cell = checked_cells(cells, text, count)
    return [text_of(&text[cell[i].start], cell[i].size, is_text) for i in range(count)]


def cells_equal_to(const uint8_t[::1] cells, const uint8_t[::1] text, bytes wanted not None):
    """Return a Memory with one byte for each Cell, which says whether the cell has those bytes."""
    cdef size_t i, count = cells.shape[0] // sizeof(Cell), size = len(wanted)
    cdef const Cell* cell = checked_cells(cells, text, count)
    cdef Memory equal = Memory()
    cdef uint8_t* out = reserve(&equal.buffer, count)
    for i in range(count):
        out[i] = cell[i].size == size and memcmp(&text[cell[i].start], PyBytes_AS_STRING(wanted), size) == 0
    equal.buffer.size = count
    return equal


def fixed_width_as_cells(const uint8_t[::1] items, size_t width, bint is_text):
    """Turn NumPy's strings of `width` bytes, UCS-4 with `is_text`, into the Memory of cells and that of their text."""
    cdef size_t i, at, size, length, start, unit = 4 if is_text else 1
    cdef size_t count = items.shape[0] // width
    cdef const uint8_t* item
    cdef uint32_t code
    if items.shape[0] >> 31:
        raise ValueError("an array of strings may take at most 2 GB; yield it in parts")
    cdef Memory cells = Memory(), text = Memory()
    cdef Cell* cell = <Cell*>reserve(&cells.buffer, count * sizeof(Cell))
    cdef uint8_t* out = reserve(&text.buffer, items.shape[0] + MR_SLACK)
    size = 0
    for i in range(count):
        item, length, start = &items[i * width], width, size
        while length and not item[length - 1]:
            length -= 1
        at = 0
        while at < length:
            code = (<const uint32_t*>(item + at))[0] if is_text else item[at]
            if code < 0x80 or not is_text:
                out[size] = code
                size += 1
            elif code <= 0x10ffff:
                size = mr_put_utf8(out + size, code) - out
            else:
                raise ValueError("an array of strings holds a number that is no character")
            at += unit
        cell[i] = Cell(start, size - start)
    memset(out + size, 0, MR_SLACK)
    cells.buffer.size, text.buffer.size = count * sizeof(Cell), size + MR_SLACK
    return cells, text
