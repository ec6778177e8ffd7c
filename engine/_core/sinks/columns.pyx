from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from engine._core.base.memory cimport Buffer, append_byte, at_hand, reserve
from engine._core.codec.keys cimport (
    KEY_BYTES, KEY_NONE, KEY_STR, KEY_TUPLE, holds_int, put_float_key, put_int_key, put_nested_bytes, put_text_key,
    put_value_as_key,
)
from engine._core.codec.values cimport (
    BYTES, FALSE, NONE, STR, TRUE, TUPLE, append_padded, decode_padded_text, put_float, put_header, put_int,
)
from engine._core.sinks.cells cimport Block, Cell
from engine._core.sinks.sink cimport BATCH_BYTES, BATCH_PAIRS, MAX_PAIR_BYTES, Pair, Sink, end_pairs, refuse_pair

cdef enum:
    ITEM_ROOM = 14  # No value or key takes more, besides the bytes of a text.
    SMALL_ROOM = 6  # No bool, None or tuple's header takes more.
    COPY_OVERRUN = 32  # mr_copy may write this far past a text's end.

cdef enum Form:
    VALUE
    KEY
    KEY_FIELD


cdef class ColumnSink(Sink):
    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil:
        return 0

    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef object text_of(const uint8_t* text, size_t size, bint is_text):
    return decode_padded_text(text, size) if is_text else PyBytes_FromStringAndSize(<const char*>text, size)


cdef object item_of(const Column* column, size_t row):
    if is_missing(column, row):
        return None
    if column.kind == INTS:
        return (<const int64_t*>column.items)[row]
    if column.kind == FLOATS:
        return (<const double*>column.items)[row]
    return text_of(column.text + cell_in(column, row).start, cell_in(column, row).size, column.kind == STRS)


cdef size_t extent(const Column* column) noexcept nogil:
    # Returns how many columns make up the one at `column`, with its fields and theirs.
    cdef size_t count = 0, left = 1
    while left:
        left += (column[count].width if column[count].kind == TUPLES else 0) - 1
        count += 1
    return count


cdef inline bint is_missing(const Column* column, size_t at) noexcept nogil:
    return column.missing != NULL and column.missing[at]


cdef inline bint holds_text(const Column* column) noexcept nogil:
    return column.kind == STRS or column.kind == BYTESES


cdef size_t room_for(const Column* column, const Column* end, size_t first, size_t count, Form form) noexcept nogil:
    # Returns the most that one of those rows can write, with what a copy of text may write past its end.
    cdef size_t row, longest, room = 0, overrun = 0
    while column < end:
        room += SMALL_ROOM if column.kind in (BOOLS, NONES, TUPLES) else ITEM_ROOM
        if holds_text(column):
            longest, overrun = 0, COPY_OVERRUN
            for row in range(first, first + count):
                longest = max(longest, <size_t>cell_in(column, row * column.step).size)
            room += 2 * longest if form == KEY_FIELD else longest  # Every byte of a nested text may need an escape.
        column += 1
    return room + overrun


cdef inline int put_each(
    Column column, Kind kind, Form form, size_t first, size_t count, uint8_t** ends
) except -1 nogil:
    # Adds an item to each row. `kind` is a constant wherever this is called, so each has a loop of its own.
    cdef size_t i, at
    cdef Cell cell
    cdef Buffer item
    for i in range(count):
        at, item = (first + i) * column.step, at_hand(ends[i])
        if kind == NONES or is_missing(&column, at):
            append_byte(&item, NONE if form == VALUE else KEY_NONE)
        elif kind == INTS and form == VALUE:
            put_int(&item, (<const int64_t*>column.items)[at])
        elif kind == INTS:
            put_int_key(&item, (<const int64_t*>column.items)[at])
        elif kind == TUPLES:
            put_header(&item, TUPLE, column.width)
        elif kind == BOOLS:
            append_byte(&item, FALSE + (TRUE - FALSE) * ((<const uint8_t*>column.items)[at] != 0))
        elif kind == FLOATS:
            put_float(&item, (<const double*>column.items)[at])
        else:
            cell = cell_in(&column, at)
            put_text(&item, column.text + cell.start, cell.size, column.kind == STRS, form)
        ends[i] += item.size
    return 0


cdef inline int put_text(Buffer* out, const uint8_t* text, size_t size, bint is_text, Form form) except -1 nogil:
    if form == VALUE:
        put_header(out, STR if is_text else BYTES, size)
        return append_padded(out, text, size)
    if form == KEY_FIELD:
        return put_nested_bytes(out, KEY_STR if is_text else KEY_BYTES, text, size)
    put_text_key(out, KEY_STR if is_text else KEY_BYTES, text, size)
    return 0


cdef int put_items(
    const Column* column, const Column* end, Form form, size_t first, size_t count, uint8_t** ends
) except -1 nogil:
    while column < end:
        if column.kind == INTS and form == VALUE:
            put_each(column[0], INTS, VALUE, first, count, ends)
        elif column.kind == INTS:
            put_each(column[0], INTS, KEY, first, count, ends)
        elif holds_text(column):
            put_each(column[0], STRS, form, first, count, ends)
        elif column.kind == BOOLS:
            put_each(column[0], BOOLS, VALUE, first, count, ends)
        elif column.kind == FLOATS:
            put_each(column[0], FLOATS, VALUE, first, count, ends)
        elif column.kind == TUPLES:
            put_each(column[0], TUPLES, VALUE, first, count, ends)
        else:
            put_each(column[0], NONES, VALUE, first, count, ends)
        column += 1
    return 0


cdef inline void put_byte_in_each(uint8_t byte, size_t count, uint8_t** ends) noexcept nogil:
    cdef size_t i
    for i in range(count):
        ends[i][0] = byte
        ends[i] += 1


cdef bint is_plain_key(const Column* keys, const Column* end) noexcept nogil:
    # Returns whether the key is an integer, a text or a flat tuple of these, which never need a spelling.
    keys += keys.kind == TUPLES
    while keys < end and (keys.kind == INTS or holds_text(keys)):
        keys += 1
    return keys == end


cdef int put_columns(Sink out, const Column* keys, const Column* values, size_t count) except -1 nogil:
    # Pairs are written a column at a time, so that no row waits for the size of the one before.
    # 1. Choose a `stride` that any of the next rows fits in. ends[i] tracks how far row i has been written.
    # 2. Write the keys. One that may need a spelling is first encoded as a value, unless it is a float.
    # 3. Write each column of the values. The gaps that remain between the pairs are never read.
    cdef const Column* keys_end = keys + extent(keys)
    cdef const Column* values_end = values + extent(values)
    cdef bint plain = is_plain_key(keys, keys_end)
    cdef size_t i, first = 0, rows, key_room, stride, start, size
    cdef (uint8_t*)[BATCH_PAIRS] ends
    cdef uint8_t* base
    cdef Pair* pairs
    cdef Buffer key
    cdef double number
    while first < count:
        rows = min(count - first, BATCH_PAIRS - out.pending)
        while True:
            key_room = room_for(keys, keys_end, first, rows, KEY_FIELD if keys.kind == TUPLES else KEY)
            # A value takes at most twice its room as a key, and then follows as the spelling.
            stride = key_room * (1 if plain else 3) + room_for(values, values_end, first, rows, VALUE)
            if rows == 1 or rows * stride <= 2 * BATCH_BYTES:
                break
            rows //= 2
        start, pairs, base = out.data.size, out.pairs + out.pending, reserve(&out.data, rows * stride)
        if plain:
            for i in range(rows):
                ends[i] = base + i * stride
            if keys.kind == TUPLES:
                put_byte_in_each(KEY_TUPLE, rows, ends)
                put_items(keys + 1, keys_end, KEY_FIELD, first, rows, ends)
                put_byte_in_each(0, rows, ends)
            else:
                put_items(keys, keys_end, KEY, first, rows, ends)
            for i in range(rows):
                pairs[i] = Pair(start + i * stride, ends[i] - base - i * stride, 0, 0)
        elif keys.kind == FLOATS and keys.missing == NULL:
            for i in range(rows):
                key, number = at_hand(base + i * stride), (<const double*>keys.items)[(first + i) * keys.step]
                put_float_key(&key, number)
                size = key.size
                if holds_int(number):
                    put_float(&key, number)
                pairs[i], ends[i] = Pair(start + i * stride, size, key.size - size, 0), key.data + key.size
        else:
            out.scratch.size = 0
            reserve(&out.scratch, rows * key_room)
            for i in range(rows):
                ends[i] = out.scratch.data + i * key_room
            put_items(keys, keys_end, VALUE, first, rows, ends)
            for i in range(rows):
                key = at_hand(base + i * stride)
                size = put_value_as_key(&key, out.scratch.data + i * key_room)
                pairs[i], ends[i] = Pair(start + i * stride, size, key.size - size, 0), key.data + key.size
        put_items(values, values_end, VALUE, first, rows, ends)
        for i in range(rows):
            pairs[i].value_size = ends[i] - base - i * stride - pairs[i].key_size - pairs[i].spelling_size
        if ends[0] - base > MAX_PAIR_BYTES:
            return refuse_pair(out, start)
        out.data.size = ends[rows - 1] - out.data.data
        first += rows
        end_pairs(out, rows)
    return 0
