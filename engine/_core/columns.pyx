from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .kernels cimport MR_MAX_VARINT, MR_SLACK
from .keys cimport (
    KEY_BYTES, KEY_NONE, KEY_STR, KEY_TUPLE, put_int_key, put_nested_bytes, put_text_key, put_value_as_key,
)
from .memory cimport Buffer, append_byte, reserve
from .rows cimport Block, Cell
from .sink cimport Sink, end_pair
from .values cimport (
    BYTES, FALSE, NONE, STR, TRUE, TUPLE, append_padded, decode_padded_text, put_float, put_header, put_int,
)

cdef enum:
    ITEM_ROOM = 1 + MR_MAX_VARINT  # for any value but a text
    ROWS_AT_ONCE = 1024
    LONGEST_KEPT_KEY = MR_SLACK


cdef class ColumnSink(Sink):
    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil:
        return 0

    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef object text_of(const uint8_t* text, size_t size, bint is_text):
    return decode_padded_text(text, size) if is_text else PyBytes_FromStringAndSize(<const char*>text, size)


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


cdef inline Buffer at_hand(uint8_t* reserved) noexcept nogil:
    # A buffer that the compiler can see never grows, and so keeps in registers.
    return Buffer(reserved, 0, PY_SSIZE_T_MAX)


cdef inline int put_values(Buffer* out, const Column* column, const Column* end, size_t row) except -1 nogil:
    cdef size_t at
    cdef Cell cell
    cdef Buffer item
    cdef uint8_t* p = reserve(out, (end - column) * ITEM_ROOM)
    while column < end:
        at, item = row * column.step, at_hand(p)
        if column.missing != NULL and column.missing[at]:
            append_byte(&item, NONE)
        elif column.kind == INTS:
            put_int(&item, (<const int64_t*>column.items)[at])
        elif column.kind == TUPLES:
            put_header(&item, TUPLE, column.width)
        elif column.kind == BOOLS:
            append_byte(&item, FALSE + (TRUE - FALSE) * ((<const uint8_t*>column.items)[at] != 0))
        elif column.kind == FLOATS:
            put_float(&item, (<const double*>column.items)[at])
        elif column.kind == NONES:
            append_byte(&item, NONE)
        else:
            cell, out.size = cell_in(column, at), p - out.data
            put_header(out, STR if column.kind == STRS else BYTES, cell.size)
            append_padded(out, column.text + cell.start, cell.size)
            p = reserve(out, (end - column) * ITEM_ROOM)
        p += item.size
        column += 1
    out.size = p - out.data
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


cdef void mark_changes(
    const Column* keys, size_t key_count, size_t first, size_t count, uint8_t* changes
) noexcept nogil:
    # Whether each key may differ from the one before. Tables are often in the order of their numbers, such as dates.
    cdef size_t i, row
    cdef const uint64_t* items
    memset(changes, 0, count)
    changes[0] = True
    for i in range(key_count):
        if keys[i].kind == TUPLES or not keys[i].step:
            continue
        if keys[i].kind != INTS or keys[i].missing != NULL:
            memset(changes, True, count)
            return
        items = <const uint64_t*>keys[i].items + first
        for row in range(1, count):
            changes[row] |= items[row] != items[row - 1]


cdef inline Py_ssize_t put_key(Sink out, const Column* keys, size_t count, bint plain, size_t row) except -1 nogil:
    # Appends the key and its spelling, and returns the key's size.
    cdef size_t i, start = out.data.size
    if not plain:
        out.scratch.size = 0
        put_values(&out.scratch, keys, keys + count, row)
        return put_value_as_key(&out.data, out.scratch.data)
    if keys.kind == TUPLES:
        append_byte(&out.data, KEY_TUPLE)
        for i in range(1, count):
            put_key_item(&out.data, &keys[i], row, True)
        append_byte(&out.data, 0)
    else:
        put_key_item(&out.data, keys, row, False)
    return out.data.size - start


cdef int put_columns(Sink out, const Column* keys, const Column* values, size_t count) except -1 nogil:
    cdef size_t key_count = extent(keys), row, start, key_size = 0, spelling_size = 0
    cdef const Column* values_end = values + extent(values)
    cdef bint plain = is_plain_key(keys, key_count), kept = False
    cdef Buffer* data = &out.data
    cdef uint8_t[ROWS_AT_ONCE] changes
    cdef uint8_t[LONGEST_KEPT_KEY] last_key
    for row in range(count):
        if row % ROWS_AT_ONCE == 0:
            mark_changes(keys, key_count, row, min(count - row, <size_t>ROWS_AT_ONCE), changes)
        start = data.size
        if kept and not changes[row % ROWS_AT_ONCE]:
            memcpy(reserve(data, LONGEST_KEPT_KEY), last_key, LONGEST_KEPT_KEY)
            data.size += key_size
        else:
            key_size = put_key(out, keys, key_count, plain, row)
            spelling_size = data.size - start - key_size
            kept = plain and key_size <= LONGEST_KEPT_KEY and row + 1 < count and not changes[(row + 1) % ROWS_AT_ONCE]
            if kept:
                memcpy(last_key, data.data + start, LONGEST_KEPT_KEY)
        put_values(data, values, values_end, row)
        end_pair(out, start, key_size, spelling_size)
    return 0
