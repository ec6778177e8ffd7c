"""The readers of lines and of paragraphs."""

from collections.abc import Iterator
from copy import copy
from typing import Any, BinaryIO

from engine._core.scan.scanners import Decoder, LineScanner, ParagraphScanner, Scanner
from engine._core.sinks.sink import Sink
from engine.context import Context, current_context
from engine.errors import InputError, JobError
from engine.formats.file_split import FileSplit, StreamChunk
from engine.formats.input import RecordReader
from engine.sizes import Size, parse_size
from engine.storage.encodings import checked_encoding, extends_ascii, undecodable
from engine.storage.signatures import Expected

MAX_RECORD_SIZE = 256 << 20
_MAX_RECORD_LIMIT = 512 << 20  # With its key, and decoded, such a record still fits in a batch.
_READ_SIZE = 256 << 10
ENDLESS = (1 << 63) - 1  # A scanner that stops at this offset reads to the end.


def record_limit(max_record_size: Size) -> int:
    limit = parse_size(max_record_size, "max_record_size")
    if limit > _MAX_RECORD_LIMIT:
        raise JobError(f"max_record_size may be at most {_MAX_RECORD_LIMIT >> 20}MB")
    return limit


class TextOptions:
    """How bytes become text records, checked once."""

    def __init__(
        self,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        delimiter: str | bytes | None = None,
        keep_bom: bool = False,
        max_record_size: Size = MAX_RECORD_SIZE,
    ) -> None:
        self.encoding = None if encoding is None else checked_encoding(encoding, errors)
        self.errors = errors
        self.transcoding: tuple[str, str] | None = None
        if self.encoding is not None and not extends_ascii(self.encoding):
            self.transcoding, self.encoding, self.errors = (self.encoding, errors), "utf-8", "surrogatepass"
        self.drops_bom = not keep_bom and self.encoding in (None, "utf-8")
        if not isinstance(delimiter, str | bytes | None):
            raise JobError(
                f"the delimiter must be plain text or bytes, not the {type(delimiter).__name__} {delimiter!r:.80}"
            )
        try:
            self.delimiter = delimiter.encode(self.encoding or "utf-8") if isinstance(delimiter, str) else delimiter
        except UnicodeEncodeError:
            raise JobError(f"the delimiter {delimiter!r} cannot be written as {encoding}") from None
        if self.delimiter == b"":
            raise JobError("the delimiter is empty")
        # Short records that end with zero bytes would look like UTF-16.
        is_narrow = self.encoding is not None and self.transcoding is None and b"\0" not in (self.delimiter or b"")
        self.expected = Expected.TEXT if is_narrow else Expected.LINES
        self.max_record_size = record_limit(max_record_size)


class LineRecordReader(RecordReader[int, Any]):
    """Iterates over (byte offset, line) for each line of a `split`. The lines are the same however the file is split.

    Use it in a format's `reader`, as in `with LineRecordReader(split, context) as lines`. `options` are
    TextInputFormat's `encoding`, `errors`, `delimiter`, `keep_bom` and `max_record_size`, with the same defaults. The
    engine's own formats pass them as `text`.
    """

    def __init__(
        self, split: FileSplit, context: Context | None = None, text: TextOptions | None = None, **options: Any
    ) -> None:
        self.text_options = text = text or TextOptions(**options)
        self.context = context = context or current_context.get(None) or Context()
        empty = False
        # A file that is transcoded cannot be split, so its first split takes all of it.
        if text.transcoding and not isinstance(split, StreamChunk):
            empty, split = split.start > 0, copy(split)
            split.transcoding, split.whole = text.transcoding, True
        if split.whole and split.expected is Expected.RAW and split.file_size is not None:
            split = copy(split)  # A format of the user's has not said that it reads lines.
            split.expected = text.expected
        self.split = split
        context.reading(split)
        self._stream, self._stored = split.open_metered()
        try:
            scanner = Scanner(context.meter) if empty else self.record_scanner(self._lines())
        except BaseException:
            self._stream.close()
            raise
        if text.encoding is not None:
            scanner = Decoder(context.meter, scanner, text.encoding, text.errors, self._undecodable)
        self.scanner = scanner

    def record_scanner(self, lines: LineScanner) -> Scanner:
        """Return the scanner of the records. A subclass can make other records of the undecoded `lines`."""
        return lines

    def bounds(self) -> tuple[int, int, int]:
        """Move the stream to where the scan starts, and return LineScanner's `position`, `after` and `until`."""
        split = self.split
        if split.whole:
            return split.start, -1, ENDLESS
        if not split.start:
            return 0, -1, split.length
        position = self._stream.seek(_safe_start(self._stream, split.start, self.text_options.delimiter))
        return position, split.start, split.start + split.length

    def _lines(self) -> LineScanner:
        split, text = self.split, self.text_options
        position, after, until = self.bounds()
        return LineScanner(
            self.context.meter,
            self._stream,
            position,
            after,
            until,
            text.delimiter,
            text.drops_bom,
            text.max_record_size,
            self._too_long,
            min(_READ_SIZE, split.length + 256),
        )

    def _too_long(self, offset: int, start: bytes) -> None:
        self.context.bad_record(self._size_error(start), offset)

    def _size_error(self, start: bytes) -> InputError:
        return InputError(
            f"a record is longer than {self.text_options.max_record_size:,} bytes; "
            "check the file and its delimiter, or give the format a larger max_record_size=",
            path=self.split.path,
            record=start,
        )

    def _undecodable(self, offset: int, record: bytes, error: UnicodeDecodeError) -> None:
        failure = undecodable(error, self.text_options.encoding or "", self.split.path, record)
        self.context.bad_record(failure, self.offset_within(offset, record, error.start))

    def offset_within(self, offset: int, record: bytes, index: int) -> int:
        """Return an offset on the line of `record[index]`, for a record that starts at `offset`."""
        return offset + index

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return self.scanner

    def feed(self, sink: Sink) -> None:
        self.scanner.feed(sink)

    @property  # type: ignore[misc]
    def progress(self) -> float:
        # The scanner is up to a block ahead of a mapper that takes one record at a time.
        scanned, offset = self.scanner.position, self.context.meter.offset
        mapped = offset if 0 <= offset < scanned else scanned
        done = self._stored.position * mapped / max(1, scanned) if self.split.is_stream else mapped - self.split.start
        return self.split.share_of(done)

    def close(self) -> None:
        self._stream.close()
        # The scanner calls back into this reader, so its buffer would wait for a garbage collection.
        self.scanner = Scanner(self.context.meter)


class ParagraphRecordReader(LineRecordReader):
    """(byte offset, paragraph) for each run of lines that are not blank, joined by one space."""

    def record_scanner(self, lines: LineScanner) -> Scanner:
        return ParagraphScanner(self.context.meter, lines, self.text_options.encoding)

    def _too_long(self, offset: int, start: bytes) -> None:
        # This is never skipped, since without the line its neighbours would run together.
        error = self._size_error(start)
        error.line = next(self.split.lines_at([offset]))
        raise error

    def offset_within(self, offset: int, record: bytes, index: int) -> int:
        # Each line end became one space, but CRLF was two bytes.
        with self.split.open() as stream:
            before = offset - self.split.start if isinstance(self.split, StreamChunk) else offset
            if stream.seekable():
                before -= stream.seek(before)
            while before and (passed := stream.read(min(before, _READ_SIZE))):
                before -= len(passed)
            lines = stream.read(2 * index + 1).splitlines(keepends=True)
        for line in lines:
            index -= len(line.rstrip(b"\r\n")) + 1
            if index < 0:
                break
            offset += len(line)
        return offset


def _safe_start(stream: BinaryIO, start: int, delimiter: bytes | None) -> int:
    """Return an offset before `start` from which a search finds the same delimiters as one from offset 0."""
    if delimiter is None or len(delimiter) == 1:
        return start
    size = len(delimiter)
    start = max(0, start - size + 1)
    if not overlaps_itself(delimiter):
        return start
    # A delimiter such as "aa" can overlap itself, so which matches count depends on where the search began. Step back
    # to each match that straddles `start`, until none does. The file is read backwards in windows.
    while start:
        base = max(0, start - (1 << 16) - size)
        stream.seek(base)
        window = stream.read(start - base + size - 1)
        while start - base >= size - 1 or not base:
            straddling = window.find(delimiter, max(0, start - base - size + 1), start - base + size - 1)
            if straddling < 0 or not start:
                return start
            start = base + straddling
    return 0


def overlaps_itself(delimiter: bytes) -> bool:
    return any(delimiter.startswith(delimiter[i:]) for i in range(1, len(delimiter)))
