from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from .keys cimport (
    KEY_BYTES, KEY_NONE, KEY_STR, KEY_TUPLE, put_int_key, put_nested_bytes, put_text_key, put_value_as_key,
)
from .memory cimport Buffer, append_byte
from .rows cimport Block, Cell
from .sink cimport Sink, end_pair
from .values cimport BYTES, FALSE, NONE, STR, TRUE, TUPLE, append_padded, decode_text, put_float, put_header, put_int


cdef class ColumnSink(Sink):
    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil:
        return 0

    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef object text_of(const uint8_t* text, size_t size, bint is_text):
    return decode_text(text, size) if is_text else PyBytes_FromStringAndSize(<const char*>text, size)


cdef object item_of(const Column* column, size_t row):
    if column.missing != NULL and column.missing[row]:
        return None
    if column.kind == INTS:
        return (<const int64_t*>column.items)[row]
    if column.kind == FLOATS:
        return (<const double*>column.items)[row]
    return text_of(column.text + cell_in(column, row).start, cell_in(column, row).size, column.kind == STRS)


cdef size_t extent(const Column* column) noexcept nogil:
    # How many columns make up the one at `column`.
    cdef size_t count = 0, left = 1
    while left:
        left += (column[count].width if column[count].kind == TUPLES else 0) - 1
        count += 1
    return count


cdef inline int put_values(Buffer* out, const Column* column, const Column* end, size_t row) except -1 nogil:
    cdef size_t at
    cdef Cell cell
    while column < end:
        at = row * column.step
        if column.missing != NULL and column.missing[at]:
            append_byte(out, NONE)
        elif column.kind == INTS:
            put_int(out, (<const int64_t*>column.items)[at])
        elif column.kind == TUPLES:
            put_header(out, TUPLE, column.width)
        elif column.kind == BOOLS:
            append_byte(out, FALSE + (TRUE - FALSE) * ((<const uint8_t*>column.items)[at] != 0))
        elif column.kind == FLOATS:
            put_float(out, (<const double*>column.items)[at])
        elif column.kind == NONES:
            append_byte(out, NONE)
        else:
            cell = cell_in(column, at)
            put_header(out, STR if column.kind == STRS else BYTES, cell.size)
            append_padded(out, column.text + cell.start, cell.size)
        column += 1
    return 0


cdef bint is_plain_key(const Column* keys, size_t count) noexcept nogil:
    # Whether it is an integer, a text or a flat tuple of these, which never need a spelling.
    cdef size_t i
    for i in range(keys.kind == TUPLES, count):
        if keys[i].kind not in (INTS, STRS, BYTESES):
            return False
    return True


cdef inline int put_key_item(Buffer* out, const Column* column, size_t row, bint nested) except -1 nogil:
    cdef size_t at = row * column.step
    if column.missing != NULL and column.missing[at]:
        return append_byte(out, KEY_NONE)
    if column.kind == INTS:
        return put_int_key(out, (<const int64_t*>column.items)[at])
    cdef Cell cell = cell_in(column, at)
    cdef uint8_t tag = KEY_STR if column.kind == STRS else KEY_BYTES
    if nested:
        return put_nested_bytes(out, tag, column.text + cell.start, cell.size)
    put_text_key(out, tag, column.text + cell.start, cell.size)
    return 0


cdef int put_columns(Sink out, const Column* keys, const Column* values, size_t count) except -1 nogil:
    cdef size_t key_count = extent(keys), row, i, start, key_size, spelling_size = 0
    cdef const Column* values_end = values + extent(values)
    cdef bint plain = is_plain_key(keys, key_count)
    cdef Buffer* data = &out.data
    for row in range(count):
        start = data.size
        if not plain:
            out.scratch.size = 0
            put_values(&out.scratch, keys, keys + key_count, row)
            key_size = put_value_as_key(data, out.scratch.data)
            spelling_size = data.size - start - key_size
        elif keys.kind == TUPLES:
            append_byte(data, KEY_TUPLE)
            for i in range(1, key_count):
                put_key_item(data, &keys[i], row, True)
            append_byte(data, 0)
            key_size = data.size - start
        else:
            put_key_item(data, keys, row, False)
            key_size = data.size - start
        put_values(data, values, values_end, row)
        end_pair(out, start, key_size, spelling_size)
    return 0
