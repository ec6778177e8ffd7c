# Columns: many keys or values side by side, as a table reader parses them and as a batch mapper yields them.
# A Column only borrows its memory.
from libc.stdint cimport int64_t, uint8_t

from engine._core.sinks.cells cimport Block, Cell
from engine._core.sinks.sink cimport Sink


cpdef enum Kind:
    INTS     # int64_t
    FLOATS   # double
    STRS     # Cell, of UTF-8 in which surrogates pass
    BYTESES  # Cell
    BOOLS    # uint8_t
    NONES    # no items
    OBJECTS  # no items: its owner has them, as Python objects
    TUPLES   # no items: the next `width` columns, each with those that it has in turn, are its fields


cdef struct Column:
    Kind kind
    const void* items
    const uint8_t* missing  # not zero for each item that is None; or NULL
    const uint8_t* text     # that the cells are in; it has slack
    size_t width
    size_t step             # 1, or 0 if the first item stands for all


cdef struct Columns:
    # Some rows of a table. They last for one call.
    const Column* columns  # one of TUPLES lies before them
    size_t width
    const int64_t* offsets
    size_t count


cdef class ColumnSink(Sink):
    # A sink with two more ways in, for tables. Each row stands for the pair (offset, list) or (offset, tuple).
    cdef bint takes_objects

    cdef int take_rows(self, const Block* block, bint is_text) except -1 nogil  # 0 if it wants them by put()
    # `objects` is None unless `takes_objects`. It has for each column None, or by row what stands in for its items.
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
cdef object item_of(const Column* column, size_t row)  # of INTS, FLOATS, STRS or BYTESES
cdef object text_of(const uint8_t* text, size_t size, bint is_text)
