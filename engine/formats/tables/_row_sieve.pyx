"""Finds the few rows of a table that may not be data. What they are is for Python to say."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX, UINT64_MAX, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memmove

from engine._core.base.kernels cimport mr_find_any
from engine._core.base.memory cimport Buffer, append, free_buffer, reserve
from engine._core.base.meter cimport Meter
from engine._core.scan.rows cimport Scan, Sieve, is_blank_field, plain_field, raw_cell_at, row_size
from engine._core.sinks.cells cimport Block, Cell, Row

cdef enum:
    BOM_SIZE = 3
    LF = 10
    CR = 13


cdef struct Word:
    const uint8_t* text
    size_t size


cdef inline bint is_same_but_for_case(const uint8_t* a, const uint8_t* b, size_t size) noexcept nogil:
    # It may also say so of some punctuation, which Python then tells apart.
    cdef size_t i
    for i in range(size):
        if a[i] | 0x20 != b[i] | 0x20:
            return False
    return True


@cython.final
cdef class RowSieve(Sieve):
    """Lets pass the rows that fit a `shape` (see `formats/tables/rows.py`), counts the blank ones, and takes off marks.

    For any other row it asks `keeps(offset, row, fields, fits, misquoted, rows to the end)`, which may raise. The last
    argument is 0 but for the file's closing rows. A row that does not fit is never kept.
    """

    cdef readonly size_t empty_rows
    cdef Meter meter
    cdef object keeps, shape
    cdef size_t named, header_width, usual_width  # All three are 0 if the table has no header.
    cdef bint drops_empty, drops_blank, drops_bom, spaced, doubts_quotes
    cdef Buffer names, prefixes  # Each holds Words, which point into `shape`.
    cdef Buffer scratch
    # Bit n of entry b is set if a row needs a closer look when its first field has n bytes, modulo 64, and starts
    # with the byte b. A leading minus does not count as the start, so that only a ruler has b == "-".
    cdef uint64_t[256] suspect_sizes

    def __init__(self, Meter meter not None, shape, uint8_t quote, keeps):
        cdef bytes word
        cdef uint8_t byte
        self.meter, self.shape, self.keeps, self.narrowest = meter, shape, keeps, shape.narrowest
        self.named, self.header_width, self.usual_width = shape.named, shape.header_width, shape.usual_width
        self.drops_empty, self.drops_blank = shape.drops_empty, shape.header_width > 1
        self.drops_bom, self.spaced, self.doubts_quotes = shape.drops_bom, shape.spaced, shape.doubts_quotes
        if self.drops_empty:
            for word in [b" ", b"\t"]:
                self.suspect_sizes[word[0]] = UINT64_MAX
            for i in range(256):
                self.suspect_sizes[i] |= 1
            self.suspect_sizes[quote] |= 1 << 2 | 1 << 3
        if self.header_width:
            self.suspect_sizes[ord("-")] = self.suspect_sizes[ord("=")] = UINT64_MAX
        self.suspect_sizes[0xef] = UINT64_MAX  # It starts a byte order mark.
        for word in <tuple?>shape.prefixes:
            add_word(&self.prefixes, word)
            for byte in word[:1 + word.startswith(b"-")]:
                self.suspect_sizes[byte] = UINT64_MAX
        for word in <tuple?>shape.names:
            add_word(&self.names, word)
            self.suspect_sizes[quote] |= <uint64_t>1 << (len(word) + 2) % 64
            for byte in word[:2] if word.startswith(b"-") else word[:1].lower() + word[:1].upper():
                self.suspect_sizes[byte] |= <uint64_t>1 << len(word) % 64

    def __dealloc__(self):
        free_buffer(&self.names)
        free_buffer(&self.prefixes)
        free_buffer(&self.scratch)

    cdef int sift(self, Block* block, const Scan* scan) except -1 nogil:
        # 1. Pass over the rows that show by their width and first field that they are data (skip_plain_rows).
        # 2. Look closely at the next row, in native code (is_data), and ask Python only if that leaves doubt.
        # 3. Close the gaps that dropped rows leave.
        # The file's first and closing rows, and rows with signs of stray quotes, always take step 2.
        cdef size_t first, at = 0, kept = 0, plain_end = block.count
        cdef size_t swallowing = self.next_swallowing_row(block, 0, scan)
        if scan.signs.misquoted or self.usual_width < self.narrowest and self.header_width:
            plain_end = 0
        while scan.closing_count and plain_end and block.offsets[plain_end - 1] >= scan.closing[scan.closing_count - 1]:
            plain_end -= 1
        while at < block.count:
            first = at
            if block.offsets[at]:
                at = self.skip_plain_rows(block, at, min(plain_end, swallowing))
            if kept < first < at:
                memmove(block.rows + kept, block.rows + first, (at - first) * sizeof(Row))
                memmove(block.offsets + kept, block.offsets + first, (at - first) * sizeof(block.offsets[0]))
            kept += at - first
            if at < block.count and self.is_data(block, at, scan, at == swallowing):
                block.rows[kept], block.offsets[kept] = block.rows[at], block.offsets[at]
                kept += 1
            if at == swallowing:
                swallowing = self.next_swallowing_row(block, at + 1, scan)
            at += 1
        block.count = kept
        return 0

    cdef inline size_t skip_plain_rows(self, const Block* block, size_t at, size_t end) noexcept nogil:
        # This is all that most rows cost: they show by their width and their first field that they are data.
        cdef const Row* row = block.rows + at
        cdef const Row* last = block.rows + end
        cdef const uint8_t* text = block.text
        cdef const uint32_t* ends = block.ends
        cdef uint32_t min_width = self.usual_width if self.header_width else self.narrowest
        cdef uint32_t leeway = 0 if self.header_width else UINT32_MAX - min_width
        # This many last fields must be empty.
        cdef size_t padding = self.usual_width - min(self.usual_width, self.header_width)
        cdef const uint32_t* last_end
        cdef uint8_t byte
        while row < last and row.width - min_width <= leeway:
            byte = text[row.start + (text[row.start] == ord("-"))]
            if self.suspect_sizes[byte] >> ((ends[row.first] - row.start) & 63) & 1:
                break
            last_end = ends + row.first + min_width - 1
            if padding and last_end[0] - (last_end - padding)[0] != padding * block.gap:
                break
            row += 1
        return row - block.rows

    cdef size_t next_swallowing_row(self, const Block* block, size_t at, const Scan* scan) noexcept nogil:
        # Two stray quotes can make one proper field of all that lies between them. Returns the block's count if no
        # row from `at` on may be one of those.
        if not self.doubts_quotes or scan.signs.max_separators + 1 < max(self.usual_width, self.narrowest, <size_t>2):
            return block.count
        while at < block.count and not is_made_of_rows(block, &block.rows[at], scan.dialect.separator[0]):
            at += 1
        return at

    cdef int is_data(self, Block* block, size_t index, const Scan* scan, bint may_swallow) except -1 nogil:
        cdef Row* row = &block.rows[index]
        cdef uint8_t quote = scan.dialect.quote
        cdef bint may_be_misquoted = scan.signs.misquoted, fits
        cdef size_t i, to_end = 0
        while self.drops_bom and starts_with(block, raw_cell_at(block, row, 0), Word(b"\xef\xbb\xbf", BOM_SIZE)):
            row.start += BOM_SIZE
            row.is_empty = not row_size(block, row)
            may_be_misquoted = True  # The scanner took a quote after the mark for an ordinary byte.
        if self.drops_empty and (self.drops_blank or row.is_empty or row.width < self.narrowest):
            if is_blank_from(block, row, 0, quote):
                self.empty_rows += 1
                self.meter.ticks += 1
                return False
        for i in range(scan.closing_count):
            if block.offsets[index] == scan.closing[i]:
                to_end = i + 1
        fits = self.fits(block, row, quote)
        if fits and block.offsets[index] and not (may_swallow or self.looks_unlike_data(block, row, quote)):
            if not (may_be_misquoted and self.is_misquoted(block, row, scan)):
                if not (to_end and self.may_close(block, row)):
                    return True
        return self.ask(block, index, scan, fits, to_end) and fits

    cdef bint fits(self, const Block* block, const Row* row, uint8_t quote) noexcept nogil:
        if row.width < self.narrowest or not self.header_width:
            return row.width >= self.narrowest
        if row.width == self.usual_width:
            return is_blank_from(block, row, self.header_width, quote)
        # Among rows that end in a separator, a shorter one that also does has lost a field.
        if row.width < self.usual_width:
            return row.width == self.named and not is_blank_from(block, row, self.named - 1, quote)
        return row.width <= self.header_width and is_blank_from(block, row, self.named, quote)

    cdef bint looks_unlike_data(self, const Block* block, const Row* row, uint8_t quote) noexcept nogil:
        # Returns whether the row starts like a comment, a ruler or a header.
        cdef Cell whole = Cell(row.start, row_size(block, row))
        cdef size_t i
        for i in range(self.prefixes.size // sizeof(Word)):
            if starts_with(block, whole, (<const Word*>self.prefixes.data)[i]):
                return True
        if not self.header_width:
            return False
        if starts_with(block, whole, Word(b"--", 2)) or starts_with(block, whole, Word(b"==", 2)):
            return True
        return self.is_name(block, row, 0, quote) and (row.width == 1 or self.is_name(block, row, 1, quote))

    cdef bint is_name(self, const Block* block, const Row* row, size_t index, uint8_t quote) noexcept nogil:
        cdef Cell cell = raw_cell_at(block, row, index)
        cdef const Word* names = <const Word*>self.names.data
        cdef size_t i
        if self.spaced and cell.size and block.text[cell.start] == ord(" "):
            cell = Cell(cell.start + 1, cell.size - 1)
        if quote and cell.size > 1 and block.text[cell.start] == quote:
            cell = Cell(cell.start + 1, cell.size - 2)
        for i in range(self.names.size // sizeof(Word)):
            if names[i].size == cell.size and is_same_but_for_case(names[i].text, block.text + cell.start, cell.size):
                return True
        return False

    cdef int is_misquoted(self, const Block* block, const Row* row, const Scan* scan) except -1 nogil:
        cdef bint misquoted = False
        cdef Cell cell
        cdef size_t i
        for i in range(row.width):
            cell = raw_cell_at(block, row, i)
            if block.text[cell.start] == scan.dialect.quote:
                plain_field(
                    block.text + cell.start, cell.size, &scan.dialect, reserve(&self.scratch, cell.size), &misquoted
                )
        return misquoted

    cdef int may_close(self, const Block* block, const Row* row) except -1 with gil:
        return bool(self.shape.may_close(text_of_row(block, row)))

    cdef int ask(self, const Block* block, size_t index, const Scan* scan, bint fits, size_t to_end) except -1 with gil:
        cdef const Row* row = &block.rows[index]
        cdef uint8_t* plain = reserve(&self.scratch, row_size(block, row))
        cdef bint misquoted = False
        cdef Cell cell
        cdef size_t i, size
        cdef list fields = []
        for i in range(row.width):
            cell = raw_cell_at(block, row, i)
            size = plain_field(block.text + cell.start, cell.size, &scan.dialect, plain, &misquoted)
            fields.append(PyBytes_FromStringAndSize(<const char*>plain, size))
        self.meter.ticks += 1
        return bool(self.keeps(block.offsets[index], text_of_row(block, row), fields, fits, misquoted, to_end))


cdef bint is_made_of_rows(const Block* block, const Row* row, uint8_t separator) noexcept nogil:
    # Returns whether the row has several lines, of which each that is not empty would be as wide as the row if quotes
    # meant nothing.
    cdef const uint8_t* text = block.text + row.start
    cdef size_t at, width = 1, size = row_size(block, row)
    if row.width < 2 or mr_find_any(text, size, LF, CR, LF, CR) == size:
        return False
    at = mr_find_any(text, size, LF, CR, separator, separator)
    while at < size and width <= row.width:
        if text[at] == separator:
            width += 1
        elif width == row.width:
            width = 1
        elif not at or (text[at - 1] != LF and text[at - 1] != CR):
            return False
        at += 1 + mr_find_any(text + at + 1, size - at - 1, LF, CR, separator, separator)
    return width == row.width


cdef bytes text_of_row(const Block* block, const Row* row):
    return PyBytes_FromStringAndSize(<const char*>block.text + row.start, row_size(block, row))


cdef int add_word(Buffer* words, bytes text) except -1:
    cdef Word word = Word(text, len(text))
    return append(words, &word, sizeof(Word))


cdef inline bint starts_with(const Block* block, Cell cell, Word word) noexcept nogil:
    return cell.size >= word.size and memcmp(block.text + cell.start, word.text, word.size) == 0


cdef inline bint is_blank_from(const Block* block, const Row* row, size_t first, uint8_t quote) noexcept nogil:
    cdef Cell cell
    cdef size_t i
    for i in range(first, row.width):
        cell = raw_cell_at(block, row, i)
        if not is_blank_field(block.text + cell.start, cell.size, quote):
            return False
    return True
