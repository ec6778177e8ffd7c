# The field scanner: it cuts a stream of delimited text into rows and fields, a block at a time.
# It owns the block and serves one thread.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from engine._core.base.memory cimport Buffer
from engine._core.base.meter cimport Meter
from engine._core.scan.intake cimport Intake
from engine._core.sinks.cells cimport Block, Cell, Row


cdef extern from "fields.h" nogil:
    ctypedef struct Dialect "mr_dialect":
        const uint8_t* separator
        size_t separator_size
        uint8_t quote, escape

    ctypedef struct QuoteSigns "mr_quote_signs":
        bint misquoted
        size_t max_separators

    size_t mr_find_fields(const uint8_t* text, size_t size, const Dialect* dialect, bint inside,
                          uint32_t* ends, uint32_t* totals, QuoteSigns* signs)
    size_t mr_unquote(const uint8_t* field, size_t size, uint8_t* out)


cdef enum:
    CLOSING_ROWS = 3  # A table's last rows get a closer look, since they may be totals or notes.


cdef struct Scan:
    # This is what a scanner knows of its block besides the rows.
    Dialect dialect
    QuoteSigns signs
    # These are the offsets of the file's last rows that are not blank, from the last one back.
    int64_t[CLOSING_ROWS] closing
    size_t closing_count  # It is 0 until the scanner comes to them.


cdef class Sieve:
    # A sieve takes rows out of a block while its fields are still as in the file: with their quotes, and not decoded.
    cdef size_t narrowest  # No row that it leaves has fewer fields.

    cdef int sift(self, Block* block, const Scan* scan) except -1 nogil


@cython.final
cdef class RowScanner:
    cdef Block block
    cdef Sieve sieve  # It may be None.
    cdef readonly int64_t position  # The next row starts here in the stream.
    cdef readonly bint is_text
    cdef readonly Meter meter

    cdef Intake intake
    cdef object faults, encoding, errors
    cdef bytes separator
    cdef Scan known
    cdef bint spans_lines  # A row may hold line ends, since the dialect has a quote or an escape.
    cdef size_t footer
    cdef bint finds_closing
    cdef bint is_utf8, drops_bom
    cdef bint at_end, finished  # The stream has no more bytes; the scanner has no more rows.
    cdef bint dropping  # The row under way is not wanted.
    cdef bint inside  # The buffer starts in a quoted field.
    cdef int64_t base  # The buffer's first byte has this offset in the stream.
    cdef int64_t after, until
    cdef size_t max_record_size
    cdef size_t start  # The row under way starts here in `buffer`.
    # `block` points into these. `ends` and `totals` are as mr_find_fields writes them.
    cdef Buffer buffer, ends, totals, rows, offsets, decoded

    cdef int advance(self) except -1 nogil  # It fills `block` with at least one row, or returns 0 at the end.
    cdef int fill(self) except -1 nogil
    cdef int scan(self) except -1 nogil
    cdef Py_ssize_t hold_back(self, size_t found, size_t size) except -1 nogil
    cdef void unquote_in_place(self) noexcept nogil
    cdef int leave_unfinished(self) except -1 nogil
    cdef int refuse(self, size_t start, bint unclosed) except -1 nogil
    cdef int decode(self) except -1 nogil


cdef Cell unquoted(const Block* block, Cell cell) noexcept nogil
# Writes what a field stands for in any dialect, and returns that size, which is at most `size`. `out` may be at or
# before `field`. It sets `misquoted` if the field's quote stays open, or if more than spaces follow the closing one.
cdef size_t plain_field(
    const uint8_t* field, size_t size, const Dialect* dialect, uint8_t* out, bint* misquoted
) noexcept nogil


cdef inline bint is_blank_field(const uint8_t* field, size_t size, uint8_t quote) noexcept nogil:
    # Returns whether a field, as it is in the file, has nothing but spaces and tabs, in quotes or not.
    cdef size_t i
    cdef size_t edge = quote and size > 1 and field[0] == quote and field[size - 1] == quote
    for i in range(edge, size - edge):
        if field[i] != ord(" ") and field[i] != ord("\t"):
            return False
    return True


cdef inline Cell raw_cell_at(const Block* block, const Row* row, size_t index) noexcept nogil:
    # Returns a field with its quotes; index < row.width.
    cdef const uint32_t* end = block.ends + row.first + index
    cdef Cell cell
    cell.start = (end - 1)[0] + block.gap if index else row.start
    cell.size = end[0] - cell.start
    return cell


cdef inline Cell cell_at(const Block* block, const Row* row, size_t index) noexcept nogil:
    # Returns what a field stands for, without its quotes; index < row.width.
    cdef Cell cell = raw_cell_at(block, row, index)
    if block.spare and block.text[cell.start] == ord('"'):
        return unquoted(block, cell)
    return cell


cdef inline size_t row_size(const Block* block, const Row* row) noexcept nogil:
    return block.ends[row.first + row.width - 1] - row.start
