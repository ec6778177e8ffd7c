# Columns: many keys or values side by side, as a table reader parses them and as a batch mapper yields them.
# A Column only borrows its memory.
from libc.stdint cimport int64_t, uint8_t

from engine._core.sinks.cells cimport Block, Cell
from engine._core.sinks.sink cimport Sink


cpdef enum Kind:
    INTS  # Each item is an int64_t.
    FLOATS  # Each is a double.
    STRS  # Each is a Cell of UTF-8 in which surrogates pass.
    BYTESES  # Each is a Cell of bytes.
    BOOLS  # Each is a uint8_t.
    NONES  # There are no items.
    OBJECTS  # There are no items here. The column's owner has them, as Python objects.
    TUPLES  # There are no items. The fields are the next `width` columns, each followed by its own fields.


cdef struct Column:
    Kind kind
    const void* items
    const uint8_t* missing  # It has a byte for each item, which is not zero if the item is None. It is NULL if none is.
    const uint8_t* text  # The cells lie in this text, which has slack.
    size_t width  # Only TUPLES have one.
    size_t step  # It is 1, or 0 if the first item stands for all.


cdef struct Columns:
    # These are `count` rows of a table, in `width` columns. They last for one call.
    const Column* columns  # columns[-1] is a TUPLES column that stands for the whole row.
    size_t width
    const int64_t* offsets  # Each row starts here in its file.
    size_t count


cdef class ColumnSink(Sink):
    # This sink has two more ways in, for tables. Each row stands for the pair (offset, list) or (offset, tuple).
    cdef bint takes_objects

    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil  # It returns 0 to get them by put().
    # `objects` is None unless `takes_objects`. For each column it has None, or a dict from a row's index to the object
    # that stands in for that item.
    cdef int take_columns(self, const Columns* rows, list objects) except -1 nogil


cdef inline Column column_of(Kind kind, const void* items) noexcept nogil:
    # For Column(kind, ...) Cython would write an unused function into every module, and the compiler would warn.
    cdef Column column
    column.kind, column.items, column.missing, column.text, column.width, column.step = kind, items, NULL, NULL, 0, 1
    return column


cdef inline Column tuple_of(size_t width) noexcept nogil:
    cdef Column column = column_of(TUPLES, NULL)
    column.width = width
    return column


cdef inline Cell cell_in(const Column* column, size_t row) noexcept nogil:
    return (<const Cell*>column.items)[row]


# Puts `count` pairs into `out`. No column is of OBJECTS.
cdef int put_columns(Sink out, const Column* keys, const Column* values, size_t count) except -1 nogil
cdef object item_of(const Column* column, size_t row)  # The column is of INTS, FLOATS, STRS or BYTESES.
cdef object text_of(const uint8_t* text, size_t size, bint is_text)
