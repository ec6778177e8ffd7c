"""The record readers: lines, paragraphs, and their decoding."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp

from engine._core.base.kernels cimport mr_count_line_ends, mr_find_any, mr_find_bytes, mr_space_size, MR_SLACK
from engine._core.base.memory cimport Buffer, append_byte, clear, drop_front, free_buffer, reserve
from engine._core.base.meter cimport READING, Meter, Phase
from engine._core.codec.values cimport append_padded
from engine._core.scan.decoding cimport append_decoded, is_ready
from engine._core.scan.intake cimport Intake
from engine._core.sinks.sink cimport Records, Sink, Span, record_text

cdef enum:
    MAX_BLOCK_LINES = 2048
    MAX_READ_SIZE = 256 << 10  # Reads double up to this size.
    MAX_RECORD_BYTES = 1 << 30


cdef class Scanner:
    def __cinit__(self, Meter meter not None, *args, **options):
        self.meter = meter

    def __dealloc__(self):
        free_buffer(&self.spans)

    cdef int advance(self) except -1 nogil:
        return 0

    cdef int start_block(self, size_t max_records) except -1 nogil:
        self.records.spans = <Span*>reserve(&self.spans, max_records * sizeof(Span))
        self.records.count = self.handed = 0
        return 0

    def feed(self, Sink sink not None):
        """Put every record into the sink."""
        cdef Phase outer = self.meter.enter(READING)
        with nogil:
            while self.advance():
                self.meter.records_read += self.records.count
                self.meter.enter(sink.phase)
                sink.take_records(&self.records)
                self.meter.enter(READING)
        self.meter.enter(outer)

    def __iter__(self):
        return self

    def __next__(self):
        if self.handed == self.records.count and not self.advance():
            self.records.count = self.handed = 0
            self.meter.offset = -1
            raise StopIteration
        self.handed += 1
        self.meter.offset = self.records.spans[self.handed - 1].offset
        return self.meter.offset, record_text(&self.records, self.handed - 1)


cdef inline void add_span(Records* records, size_t start, size_t size, int64_t offset) noexcept nogil:
    records.spans[records.count] = Span(start, size, offset)
    records.count += 1


@cython.final
cdef class LineScanner(Scanner):
    """The records of a stream that is at `position`. They end at `delimiter`, or at LF, CRLF or CR if that is None.

    It passes over the records that start at or before `after`, and ends before the first that starts past `until`.
    One over `longest` bytes goes to `too_long(offset, its start)`, which raises or lets the scan go on.
    """

    cdef Intake intake
    cdef object too_long
    cdef bytes delimiter
    cdef const uint8_t* delimiter_data
    cdef size_t delimiter_size  # It is 0 if records end at line ends.
    cdef bint blank_delimiter, drops_bom
    cdef bint at_end, finished  # The stream has no more bytes; the scanner has no more records.
    cdef bint dropping  # The record under way is not wanted, so its bytes need not be kept.
    # `until` holds only while records are being passed over. A ParagraphScanner then decides where to stop.
    cdef bint overruns
    cdef int64_t after, until
    cdef int64_t base  # The buffer's first byte has this offset in the stream.
    cdef int64_t offset  # The record under way starts here in the stream.
    cdef size_t start  # It starts here in `buffer`.
    cdef size_t scanned  # Delimiters have been looked for up to here in `buffer`.
    cdef size_t longest, read_size
    cdef Buffer buffer

    def __init__(
        self, meter, stream, int64_t position, int64_t after, int64_t until, bytes delimiter, bint drops_bom,
        size_t longest, too_long, size_t read_size,
    ):
        if delimiter == b"" or not read_size or longest > MAX_RECORD_BYTES:
            raise ValueError("the delimiter is empty, or a size is out of range")
        self.intake = Intake(meter, stream)
        self.position = self.base = self.offset = position
        self.after, self.until = after, until
        self.dropping = position <= after
        self.delimiter = delimiter
        if delimiter is not None:
            self.delimiter_data, self.delimiter_size = delimiter, len(delimiter)
        self.blank_delimiter = delimiter is None or delimiter.isspace()
        self.drops_bom = drops_bom and position == 0 and not self.dropping
        self.longest, self.too_long, self.read_size = longest, too_long, read_size

    def __dealloc__(self):
        free_buffer(&self.buffer)

    cdef int fill(self) except -1 nogil:
        if self.dropping:
            self.start = max(self.start, self.scanned)
        drop_front(&self.buffer, self.start)
        self.base += self.start
        self.scanned -= min(self.scanned, self.start)
        self.start = 0
        self.at_end = not self.intake.read(&self.buffer, self.read_size)
        self.read_size = max(self.read_size, min(2 * self.read_size, <size_t>MAX_READ_SIZE))
        return 0

    cdef int advance(self) except -1 nogil:
        # These steps repeat until the block has a record:
        # 1. List the places of the delimiter's first byte in the bytes not yet scanned, 64 bytes at a time (scan).
        # 2. Each whole delimiter ends a record, which becomes a span unless it is another split's (end_record).
        # 3. When all is scanned, move the unfinished record to the buffer's front, and read on (fill).
        # 4. At the stream's end, what is left is the last record.
        self.start_block(MAX_BLOCK_LINES + 1)
        self.records.blank_gaps = self.blank_delimiter
        while self.drops_bom and self.buffer.size < 3 and not self.at_end:
            self.fill()
        if self.drops_bom and self.buffer.size >= 3 and memcmp(self.buffer.data, b"\xef\xbb\xbf", 3) == 0:
            self.start = self.scanned = 3
        self.drops_bom = False
        while not self.records.count and not self.finished:
            if self.scanned < self.decidable():
                self.scan()
            elif self.at_end:
                if self.start < self.buffer.size:
                    self.end_record(self.buffer.size, self.buffer.size)
                self.finished = True
            elif self.dropping and self.base + <int64_t>self.scanned > self.until:
                self.finished = True
            else:
                if not self.dropping and self.scanned > self.start + self.longest:
                    self.refuse()
                self.fill()
        self.records.data = self.buffer.data
        self.position = self.base + self.start
        return self.records.count > 0

    cdef inline size_t decidable(self) noexcept nogil:
        # Before this position it is known whether a delimiter starts, and how long it is.
        cdef size_t size = self.buffer.size
        if self.delimiter_size:
            return size - min(size, self.delimiter_size - 1)
        return size - (not self.at_end and size > 0 and self.buffer.data[size - 1] == ord("\r"))

    cdef int scan(self) except -1 nogil:
        cdef uint32_t[MAX_BLOCK_LINES] found
        cdef const uint8_t* data = self.buffer.data
        cdef size_t i, end
        cdef bint is_crlf
        cdef uint8_t first = self.delimiter_data[0] if self.delimiter_size else ord("\n")
        cdef uint8_t other = first if self.delimiter_size else ord("\r")
        cdef size_t count = mr_find_bytes(data, &self.scanned, self.decidable(), first, other, found, MAX_BLOCK_LINES)
        for i in range(count):
            end = found[i]
            if end < self.start:
                continue
            if not self.delimiter_size:
                is_crlf = data[end] == ord("\r") and end + 1 < self.buffer.size and data[end + 1] == ord("\n")
                self.end_record(end, end + 1 + is_crlf)
            elif self.delimiter_size == 1 or memcmp(data + end, self.delimiter_data, self.delimiter_size) == 0:
                self.end_record(end, end + self.delimiter_size)
            if self.finished:
                break
        return 0

    cdef inline int end_record(self, size_t end, size_t following) except -1 nogil:
        if not self.dropping and end - self.start > self.longest:
            self.refuse()
        cdef bint dropped = self.dropping
        if not dropped:
            add_span(&self.records, self.start, end - self.start, self.offset)
        self.start = following
        self.offset = self.base + following
        self.dropping = self.offset <= self.after
        self.finished = self.offset > self.until and (dropped or not self.overruns)
        return 0

    cdef int refuse(self) except -1 with gil:
        self.too_long(self.offset, PyBytes_FromStringAndSize(
            <const char*>self.buffer.data + self.start, min(self.buffer.size - self.start, <size_t>1000)
        ))
        self.dropping = True
        self.records.blank_gaps = False
        return 0


@cython.final
cdef class ParagraphScanner(Scanner):
    """Runs of lines that are not blank, joined by one space.

    A paragraph belongs to the split that has the blank line before it, so no scanner needs to look back.
    Lines are blank by `encoding`: None for bytes, "utf-8", or one with a byte for each character.
    """

    cdef LineScanner lines
    cdef Buffer text
    cdef uint8_t[256] is_space
    cdef bint unicode, finished
    cdef bint owned  # The paragraph under way belongs to this split.
    cdef size_t start  # That paragraph starts here in `text`.
    cdef int64_t offset  # It starts here in the stream.

    def __init__(self, meter, LineScanner lines not None, encoding):
        self.lines = lines
        lines.overruns = True
        self.owned = lines.after < 0
        self.position = lines.position
        self.unicode = encoding == "utf-8"
        if not self.unicode:
            for byte in range(256):
                alone = bytes([byte])
                self.is_space[byte] = (alone if encoding is None else alone.decode(encoding, "replace")).isspace()

    def __dealloc__(self):
        free_buffer(&self.text)

    cdef inline bint is_blank(self, const uint8_t* line, size_t size) noexcept nogil:
        cdef size_t at = 0, step = 1
        while at < size and step:
            step = mr_space_size(line + at, True) if self.unicode else self.is_space[line[at]]
            at += step
        return at == size

    cdef int advance(self) except -1 nogil:
        self.start_block(MAX_BLOCK_LINES + 2)
        self.records.blank_gaps = True
        drop_front(&self.text, self.start)
        self.start = 0
        while not self.records.count and not self.finished:
            if self.lines.advance():
                self.join(&self.lines.records)
            else:
                self.end_paragraph()
                self.finished = True
        self.records.data = self.text.data
        self.position = self.lines.position
        return self.records.count > 0

    cdef int join(self, const Records* lines) except -1 nogil:
        cdef size_t i
        cdef Span line
        cdef bint blank
        for i in range(lines.count):
            line = lines.spans[i]
            blank = self.is_blank(lines.data + line.start, line.size)
            if blank:
                self.end_paragraph()
            if line.offset > self.lines.until and (blank or not self.owned):
                self.finished = True
                break
            if blank:
                self.owned = True
            elif self.owned:
                if self.text.size == self.start:
                    self.offset = line.offset
                append_padded(&self.text, lines.data + line.start, line.size)
                append_byte(&self.text, ord(" "))
                if self.text.size - self.start > self.lines.longest + 1:
                    self.refuse()
        return 0

    cdef inline void end_paragraph(self) noexcept nogil:
        if self.text.size > self.start:
            add_span(&self.records, self.start, self.text.size - self.start - 1, self.offset)
            self.start = self.text.size

    cdef int refuse(self) except -1 with gil:
        self.lines.too_long(self.offset, PyBytes_FromStringAndSize(
            <const char*>self.text.data + self.start, min(self.text.size - self.start, <size_t>1000)
        ))
        self.text.size = self.start
        self.owned = False
        return 0


@cython.final
cdef class Decoder(Scanner):
    """The records of `source` as text. `encoding` is "utf-8", or another in which ASCII is itself.

    One that cannot be decoded goes to `undecodable(offset, bytes, error)`, which raises or lets the scan go on.
    """

    cdef Scanner source
    cdef object encoding, errors, undecodable
    cdef bint is_utf8
    cdef Buffer text

    def __init__(self, meter, Scanner source not None, str encoding, str errors, undecodable):
        self.source = source
        self.position = source.position
        self.encoding, self.errors, self.undecodable = encoding, errors, undecodable
        self.is_utf8 = encoding == "utf-8"

    def __dealloc__(self):
        free_buffer(&self.text)

    cdef int advance(self) except -1 nogil:
        cdef const Records* raw = &self.source.records
        cdef const Span* last
        while self.source.advance():
            self.position = self.source.position
            last = &raw.spans[raw.count - 1]
            if is_ready(raw.data + raw.spans[0].start, last.start + last.size - raw.spans[0].start, self.is_utf8):
                self.records = raw[0]
                self.handed = 0
            else:
                self.decode(raw)
            self.records.is_text = True
            if self.records.count:
                return 1
        return 0

    cdef int decode(self, const Records* raw) except -1 with gil:
        cdef size_t i, start
        cdef Span span
        self.start_block(raw.count)
        clear(&self.text)
        for i in range(raw.count):
            span, start = raw.spans[i], self.text.size
            try:
                append_decoded(&self.text, raw.data + span.start, span.size, self.is_utf8, self.encoding, self.errors)
            except UnicodeDecodeError as error:
                data = PyBytes_FromStringAndSize(<const char*>raw.data + span.start, span.size)
                self.undecodable(span.offset, data, error)
                continue
            add_span(&self.records, start, self.text.size - start, span.offset)
            append_byte(&self.text, ord("\n"))
        self.records.data = self.text.data
        self.records.blank_gaps = True
        return 0


def count_line_ends(bytes data not None):
    """Return how many line ends there are: LF, CRLF and lone CR."""
    cdef bytes padded = data + bytes(MR_SLACK)
    return mr_count_line_ends(padded, len(data))


def pass_lines(bytes data not None, size_t at, size_t most):
    """Return how many line ends there are from `at` on, up to `most`, and where the last of those ends."""
    cdef const uint8_t* text = data
    cdef size_t size = len(data), found = 0, i = at
    while i < size and found < most:
        if i + 2 * MR_SLACK <= size:  # The kernel reads ahead, and these bytes have no slack.
            i += mr_find_any(text + i, MR_SLACK, ord("\n"), ord("\r"), ord("\n"), ord("\n"))
        i += 1
        if text[i - 1] == ord("\n") or text[i - 1] == ord("\r"):
            i += text[i - 1] == ord("\r") and i < size and text[i] == ord("\n")
            found, at = found + 1, i
    return found, at
