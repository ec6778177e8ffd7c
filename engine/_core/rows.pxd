# The field scanner: it cuts a stream of delimited text into rows and fields, a block at a time.
# It owns the block and serves one thread.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from .intake cimport Intake
from .memory cimport Buffer
from .meter cimport Meter


cdef extern from "fields.h" nogil:
    ctypedef struct Dialect "mr_dialect":
        const uint8_t* separator
        size_t separator_size
        bint quoting

    size_t mr_find_fields(const uint8_t* text, size_t size, const Dialect* dialect, bint inside,
                          uint32_t* ends, uint32_t* totals)
    size_t mr_unquote(const uint8_t* field, size_t size, uint8_t* out)


cdef struct Cell:
    # A field's bytes in some text.
    uint32_t start
    uint32_t size


cdef struct Row:
    uint32_t start  # in the block's text
    uint32_t first  # of its fields, in the block's `ends`
    uint32_t width  # at least 1
    bint is_empty   # an empty line, and not one empty field in quotes


cdef struct Block:
    # Borrowed from a scanner until it next advances. Its user may take rows out, with their offsets.
    uint8_t* text     # has slack. With an encoding it is UTF-8 in which surrogates pass
    const uint32_t* ends
    Row* rows
    int64_t* offsets  # in the file
    size_t count
    uint32_t gap      # between a field's end and the next one's start
    uint32_t spare    # text[spare + i] is free for unquoting the field at i; 0 if no field is quoted


@cython.final
cdef class RowScanner:
    cdef Block block
    cdef readonly int64_t position  # in the stream, of the next row
    cdef readonly bint is_text
    cdef readonly Meter meter

    cdef Intake intake
    cdef object faults, encoding, errors
    cdef bytes separator
    cdef Dialect dialect
    cdef bint is_utf8, drops_bom, at_end, finished
    cdef bint dropping, inside      # of the row under way: it is not wanted; its bytes start in a quoted field
    cdef int64_t base               # the offset of the buffer's first byte
    cdef int64_t after, until
    cdef size_t longest
    cdef size_t start               # in the buffer, of the row under way
    cdef Buffer buffer, ends, totals, rows, offsets, decoded

    cdef int advance(self) except -1 nogil  # 0 at the end; otherwise `block` has rows
    cdef int fill(self) except -1 nogil
    cdef int scan(self) except -1 nogil
    cdef int leave_unfinished(self) except -1 nogil
    cdef int refuse(self, size_t start, bint unclosed) except -1 nogil
    cdef int decode(self) except -1 nogil


cdef Cell unquoted(const Block* block, Cell cell) noexcept nogil


cdef inline Cell cell_at(const Block* block, const Row* row, size_t index) noexcept nogil:
    # index < row.width
    cdef const uint32_t* end = block.ends + row.first + index
    cdef Cell cell
    cell.start = (end - 1)[0] + block.gap if index else row.start
    cell.size = end[0] - cell.start
    if block.spare and block.text[cell.start] == ord('"'):
        return unquoted(block, cell)
    return cell


cdef inline size_t row_size(const Block* block, const Row* row) noexcept nogil:
    return block.ends[row.first + row.width - 1] - row.start
