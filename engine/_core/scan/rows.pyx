cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memset

from engine._core.base.kernels cimport MR_SLACK, mr_find_any
from engine._core.base.memory cimport Buffer, append_byte, clear, drop_front, free_buffer, reserve
from engine._core.base.meter cimport Meter
from engine._core.scan.decoding cimport append_decoded, is_ready
from engine._core.scan.intake cimport Intake

cdef enum:
    READ_SIZE = 128 << 10
    MIN_READ_SIZE = 512  # Near its split's end, a scanner reads little more than it needs.
    MAX_RECORD_BYTES = 512 << 20
    LF = 10
    CR = 13
    QUOTE = 34
    MAX_HELD_BYTES = 1 << 30


cdef Cell unquoted(const Block* block, Cell cell) noexcept nogil:
    # A field with no quote between its outer two needs no copy. Any other is written out in the block's spare room.
    cdef const uint8_t* field = block.text + cell.start
    if mr_find_any(field + 1, cell.size - 1, QUOTE, QUOTE, QUOTE, QUOTE) + 2 == cell.size:
        return Cell(cell.start + 1, cell.size - 2)
    return Cell(block.spare + cell.start, mr_unquote(field, cell.size, block.text + block.spare + cell.start))


cdef size_t plain_field(
    const uint8_t* field, size_t size, const Dialect* dialect, uint8_t* out, bint* misquoted
) noexcept nogil:
    cdef bint is_quoted = dialect.quote and size and field[0] == dialect.quote
    cdef bint inside = is_quoted
    cdef size_t at = is_quoted, count = 0
    # Databases that escape with a backslash write a missing value as \N.
    cdef uint8_t escape = 0 if size == 2 and memcmp(field, b"\\N", 2) == 0 else dialect.escape
    while at < size:
        if is_quoted and not inside and field[at] != ord(" "):
            misquoted[0] = True
        if escape and field[at] == escape and at + 1 < size:
            at += 1
        elif inside and field[at] == dialect.quote:
            at += 1
            inside = at < size and field[at] == dialect.quote
            if not inside:
                continue
        out[count] = field[at]
        count, at = count + 1, at + 1
    misquoted[0] |= inside
    return count


cdef inline uint32_t* room_for_fields(Buffer* buffer, size_t text_size) except NULL nogil:
    return <uint32_t*>reserve(buffer, (text_size + 64) * sizeof(uint32_t))


cdef inline size_t decidable(const uint8_t* text, size_t size) noexcept nogil:
    # Returns how many bytes can be scanned now. A last CR has to wait, since an LF may yet follow it.
    return size - (size > 0 and text[size - 1] == CR)


cdef inline size_t after_line_end(const uint8_t* text, size_t end) noexcept nogil:
    return end + 1 + (text[end] == CR and text[end + 1] == LF)


cdef Dialect dialect_of(bytes separator, bytes quote, bytes escape) except *:
    # The result borrows the separator.
    if not separator or ((quote or escape) and len(separator) > 1) or b"\n" in separator or b"\r" in separator:
        raise ValueError(f"{separator!r} cannot separate fields")
    cdef uint8_t quote_byte = quote[0] if quote else 0, escape_byte = escape[0] if escape else 0
    return Dialect(<const uint8_t*>PyBytes_AS_STRING(separator), len(separator), quote_byte, escape_byte)


cdef inline bint is_usual_csv(const Dialect* dialect) noexcept nogil:
    # Only in this dialect is a field unquoted when it is asked for, by cell_at().
    return dialect.quote == QUOTE and not dialect.escape


cdef struct Found:
    # This is what mr_find_fields has found in a text.
    const uint8_t* text
    const uint32_t* ends
    const uint32_t* totals
    const Dialect* dialect


cdef inline size_t start_of_row(const Found* found, size_t row) noexcept nogil:
    return after_line_end(found.text, found.ends[found.totals[row - 1] - 1]) if row else 0


cdef Py_ssize_t filled_row_before(const Found* found, Py_ssize_t row) noexcept nogil:
    # Returns the nearest earlier row that is not blank, or -1.
    cdef size_t field, start
    while row > 0:
        row -= 1
        start = start_of_row(found, row)
        for field in range(found.totals[row - 1] if row else 0, found.totals[row]):
            if not is_blank_field(found.text + start, found.ends[field] - start, found.dialect.quote):
                return row
            start = found.ends[field] + found.dialect.separator_size
    return -1


cdef size_t rows_before_last(const Found* found, Py_ssize_t rows, size_t last) noexcept nogil:
    # Returns how many of the rows come before the `last` ones that are not blank.
    while last and rows > 0:
        rows, last = filled_row_before(found, rows), last - 1
    return max(rows, 0)


cdef class Sieve:
    cdef int sift(self, Block* block, const Scan* scan) except -1 nogil:
        raise NotImplementedError


@cython.final
cdef class RowScanner:
    """The rows of a stream that is at `position`, and there `inside` a quoted field or not.

    It passes over the rows that start at or before `after`, and ends before the first that starts past `until`.
    It leaves out the stream's last `footer` rows that are not blank. With `finds_closing` it tells the sieve which
    are the last rows. For either it reads a few rows ahead, past `until` too.

    `text` is a TextOptions. A bad row goes to `too_long(offset, its start)`, `unclosed(offset, its start)` or
    `undecodable(offset, row, error)` of `faults`. Each raises or lets the scan go on.
    With a quote or an escape, the first two must raise.
    """

    def __cinit__(
        self, Meter meter not None, stream, dialect, text, faults, *, int64_t position=0, bint inside=False,
        int64_t after=-1, int64_t until=INT64_MAX, Sieve sieve=None, size_t footer=0, bint finds_closing=False,
    ):
        self.meter, self.intake, self.faults = meter, Intake(meter, stream), faults
        self.separator = dialect.separator
        self.known.dialect = dialect_of(self.separator, dialect.quote, dialect.escape)
        self.spans_lines = self.known.dialect.quote or self.known.dialect.escape
        self.sieve, self.footer, self.finds_closing = sieve, footer, finds_closing
        self.encoding, self.errors = text.encoding, text.errors
        self.is_text, self.is_utf8 = text.encoding is not None, text.encoding == "utf-8"
        self.max_record_size = min(text.max_record_size, MAX_RECORD_BYTES)
        self.drops_bom = text.drops_bom and position == 0
        self.position = self.base = position
        self.inside, self.after, self.until = inside, after, until
        self.dropping = 0 < position <= after

    def __dealloc__(self):
        free_buffer(&self.buffer)
        free_buffer(&self.ends)
        free_buffer(&self.totals)
        free_buffer(&self.rows)
        free_buffer(&self.offsets)
        free_buffer(&self.decoded)

    cdef int advance(self) except -1 nogil:
        # 1. Move the unfinished row to the buffer's front, and read on (fill).
        # 2. Find the fields, and list the complete rows that belong to this split (scan).
        # 3. Let the sieve take out the rows that are no data.
        # 4. Unquote the fields of an unusual dialect. Those of usual CSV wait until cell_at() is asked for them.
        # 5. Decode the fields, unless the block is valid as it is.
        cdef Block* block = &self.block
        cdef const Row* last
        cdef size_t start
        block.count = 0
        while not block.count and not self.finished:
            self.fill()
            self.scan()
            if block.count and self.sieve is not None:
                self.sieve.sift(block, &self.known)
            if self.spans_lines and not is_usual_csv(&self.known.dialect):
                self.unquote_in_place()
            if block.count and self.is_text:
                last = &block.rows[block.count - 1]
                start = block.rows[0].start
                if not is_ready(block.text + start, last.start + row_size(block, last) - start, self.is_utf8):
                    self.decode()
        return block.count > 0

    cdef int fill(self) except -1 nogil:
        drop_front(&self.buffer, self.start)
        self.base += self.start
        self.start = 0
        # The row under way is scanned again, so a long one has to double each time.
        cdef size_t room = min(max(self.until - self.base, 0), READ_SIZE - MIN_READ_SIZE) + MIN_READ_SIZE
        cdef size_t allowed = self.max_record_size + 2 - min(self.max_record_size, self.buffer.size)
        room = max(room, min(self.buffer.size, allowed))
        self.at_end = not self.intake.read(&self.buffer, room)
        if self.drops_bom and self.buffer.size >= 3:
            self.drops_bom = False
            if memcmp(self.buffer.data, b"\xef\xbb\xbf", 3) == 0:
                drop_front(&self.buffer, 3)
                self.base += 3
        if self.at_end and self.buffer.size and self.buffer.data[self.buffer.size - 1] != LF:
            append_byte(&self.buffer, LF)
        return 0

    cdef int scan(self) except -1 nogil:
        cdef size_t size = decidable(self.buffer.data, self.buffer.size), spare = 0
        if is_usual_csv(&self.known.dialect) and memchr(self.buffer.data, QUOTE, size) != NULL:
            spare = self.buffer.size + MR_SLACK
            reserve(&self.buffer, spare)
        cdef uint8_t* text = self.buffer.data
        cdef uint32_t* ends = room_for_fields(&self.ends, size)
        cdef uint32_t* totals = room_for_fields(&self.totals, size)
        cdef size_t complete = mr_find_fields(
            text, size, &self.known.dialect, self.inside, ends, totals, &self.known.signs
        )
        cdef size_t found = self.hold_back(complete, size)
        cdef Row* rows = <Row*>reserve(&self.rows, found * sizeof(Row))
        cdef int64_t* offsets = <int64_t*>reserve(&self.offsets, found * sizeof(int64_t))
        cdef size_t i, end, count = 0, start = 0, first = 0, max_record_size = self.max_record_size
        cdef int64_t offset = self.position, base = self.base, after = self.after, until = self.until
        cdef bint dropping = self.dropping
        for i in range(found):
            end = ends[totals[i] - 1]
            if not dropping and offset > after:
                if end - start > max_record_size:
                    self.position = offset
                    self.refuse(start, False)
                else:
                    rows[count], offsets[count] = Row(start, first, totals[i] - first, end == start), offset
                    count += 1
            start, first, dropping = after_line_end(text, end), totals[i], False
            offset = base + start
            if offset > until:
                self.finished = True
                break
        self.block = Block(text, ends, rows, offsets, count, self.known.dialect.separator_size, spare)
        self.start, self.position, self.dropping = start, offset, dropping
        self.inside = self.inside and not found
        return 0 if complete else self.leave_unfinished()

    cdef Py_ssize_t hold_back(self, size_t complete, size_t size) except -1 nogil:
        # Returns how many of the buffer's complete rows to give. The others may be the stream's last, so they are
        # scanned again with what follows them.
        cdef Found found = Found(
            self.buffer.data, <uint32_t*>self.ends.data, <uint32_t*>self.totals.data, &self.known.dialect
        )
        cdef size_t unfinished = size - min(size, start_of_row(&found, complete))
        cdef Py_ssize_t row = complete
        cdef int64_t offset
        if unfinished > (0 if self.at_end else self.max_record_size):  # The next scan refuses that row.
            return complete
        if size > MAX_HELD_BYTES:
            raise MemoryError("the rows at the end of a table are too large")
        if not self.at_end:
            return rows_before_last(&found, complete, self.footer + CLOSING_ROWS * self.finds_closing)
        self.finished = True
        while self.finds_closing and self.known.closing_count < CLOSING_ROWS:
            row = filled_row_before(&found, row)
            if row < 0:
                break
            offset = self.base + start_of_row(&found, row) if row else self.position
            self.known.closing[self.known.closing_count] = offset
            self.known.closing_count += 1
        return rows_before_last(&found, complete, self.footer)

    cdef void unquote_in_place(self) noexcept nogil:
        cdef Block* block = &self.block
        cdef uint32_t* ends = <uint32_t*>self.ends.data
        cdef size_t i, field, start, end, to
        cdef bint misquoted = False
        for i in range(block.count):
            start = to = block.rows[i].start
            for field in range(block.rows[i].first, block.rows[i].first + block.rows[i].width):
                end = ends[field]
                to += plain_field(block.text + start, end - start, &self.known.dialect, block.text + to, &misquoted)
                ends[field], block.text[to] = to, block.text[end]
                start, to = end + 1, to + 1
            memset(block.text + to, ord(" "), start - to)  # What is left over could be half a character.

    cdef int leave_unfinished(self) except -1 nogil:
        # The buffer holds no end of a row.
        cdef size_t size = decidable(self.buffer.data, self.buffer.size)
        if self.at_end:
            self.finished = True
            return self.refuse(0, True) if size and not self.dropping else 0
        if size > self.max_record_size and not self.dropping:
            self.refuse(0, False)
            self.dropping = True
        if self.dropping:
            if self.base + <int64_t>size > self.until or (self.spans_lines and size > self.max_record_size):
                self.finished = True  # In the second case the split that has the row refuses it.
            elif not self.spans_lines:
                self.start = size
        return 0

    cdef int refuse(self, size_t start, bint unclosed) except -1 with gil:
        head = PyBytes_FromStringAndSize(
            <const char*>self.buffer.data + start, min(self.buffer.size - start - unclosed, <size_t>1000)
        )
        (self.faults.unclosed if unclosed else self.faults.too_long)(self.position, head)
        return 0

    cdef int decode(self) except -1 with gil:
        # Makes the block anew, of fields that are unquoted and decoded.
        cdef Block* block = &self.block
        cdef uint32_t* ends = <uint32_t*>self.totals.data
        cdef size_t i, j, start, count = 0
        cdef uint8_t gap = self.known.dialect.separator[0] if self.known.dialect.separator[0] < 0x80 else ord(",")
        cdef Row row
        cdef Cell cell
        clear(&self.decoded)
        for i in range(block.count):
            row, start = block.rows[i], self.decoded.size
            for j in range(row.width):
                cell = cell_at(block, &row, j)
                try:
                    append_decoded(
                        &self.decoded, block.text + cell.start, cell.size, self.is_utf8, self.encoding, self.errors
                    )
                except UnicodeDecodeError as error:
                    data = PyBytes_FromStringAndSize(<const char*>block.text + row.start, row_size(block, &row))
                    self.faults.undecodable(block.offsets[i], data, error)
                    break
                ends[row.first + j] = self.decoded.size
                append_byte(&self.decoded, gap)
            else:
                block.rows[count] = Row(start, row.first, row.width, row.is_empty)
                block.offsets[count] = block.offsets[i]
                count += 1
        block.text, block.ends, block.count, block.gap, block.spare = self.decoded.data, ends, count, 1, 0
        return 0


def row_starts(bytes text not None, dialect, size_t least, size_t footer):
    """Return where to cut a text that starts with a row, from `least` on, or -1; and where its last row starts.

    After the cut come enough rows for a scanner to find the `footer` and the closing rows there.
    """
    cdef bytes separator = dialect.separator
    cdef Dialect native = dialect_of(separator, dialect.quote, dialect.escape)
    cdef Buffer room = Buffer(NULL, 0, 0)
    cdef bytes padded = text + bytes(MR_SLACK)
    cdef const uint8_t* data = padded
    cdef size_t i, rows, last, size = decidable(data, len(text))
    cdef uint32_t* ends = room_for_fields(&room, 2 * size + 64)
    cdef Found found = Found(data, ends, ends + size + 64, &native)
    cdef Py_ssize_t cut = -1
    cdef QuoteSigns signs
    with nogil:
        rows = mr_find_fields(data, size, &native, False, ends, ends + size + 64, &signs)
        last = start_of_row(&found, rows)
        for i in range(rows_before_last(&found, rows, footer + CLOSING_ROWS) if last >= least else 0):
            if start_of_row(&found, i + 1) >= least:
                cut = start_of_row(&found, i + 1)
                break
        free_buffer(&room)
    return cut, last


@cython.final
cdef class QuoteLookback:
    """Finds whether a line end is in a quoted field, from the bytes before it, which it takes last block first.

    An even run of quotes changes nothing. An odd one at a field's start opens or closes. After any other odd one no
    field is open, whether it closed one or was a stray; nor is one after more than `max_record_size` bytes with no odd
    run.
    """

    cdef readonly bint inside, decided
    cdef uint8_t separator, quote
    cdef bint odd  # The run of quotes that is being read has an odd length so far.
    cdef size_t max_record_size
    cdef size_t calm  # This many bytes have been read since the last odd run.

    def __cinit__(self, uint8_t separator, uint8_t quote, size_t max_record_size):
        self.separator, self.quote, self.max_record_size = separator, quote, max_record_size

    def take(self, bytes block not None):
        cdef const uint8_t* data = block
        cdef size_t at = len(block)
        if not self.odd and memchr(data, self.quote, at) == NULL:
            self.calm += at
            at = 0
        while at and not self.decided and self.calm <= self.max_record_size:
            at -= 1
            self.calm += 1
            if data[at] == self.quote:
                self.odd = not self.odd
            elif self.odd:
                self.odd, self.calm = False, 0
                self.decided = data[at] != self.separator and data[at] != LF and data[at] != CR
                self.inside ^= not self.decided
        self.decided |= self.calm > self.max_record_size
