"""Where rows start in the middle of a table, when a line end may be inside quotes."""

import re
from collections import deque
from typing import BinaryIO, NamedTuple

from engine._core.scan.rows import QuoteLookback, row_starts
from engine.formats.file_split import FileSplit
from engine.formats.tables.dialect import BOM, LINE_END
from engine.formats.tables.head import SAMPLE_BYTES
from engine.formats.tables.header import Header
from engine.formats.tables.search import HeaderSearch
from engine.formats.text.lines import TextOptions

_FIRST_READ, _MAX_READ = 4 << 10, 256 << 10

_row_starts: deque[tuple[bytes, int]] = deque(maxlen=256)
"""Where this process's latest splits ended. Looking back can stop there, which matters in a file with no quotes."""


class TableSplit(FileSplit):
    token: bytes = b""
    """The same for the splits of one file in one run, and for no others."""

    def note_row_start(self, offset: int) -> None:
        _row_starts.append((self.token, offset))


def _read_unescaped(stream: BinaryIO, start: int, size: int, floor: int, escape: bytes) -> bytes:
    """Read some bytes, with a second escape in place of each escaped byte, so that it is no quote and no line end.

    No escape before `floor` counts.
    """
    first = start
    while escape and first > floor:  # An escape may itself be escaped, so go back to the first of a run.
        before = stream.read(first - stream.seek(max(floor, first - _FIRST_READ)))
        run = len(before) - len(before.rstrip(escape))
        first -= run
        if run < _FIRST_READ:
            break
    stream.seek(first)
    data = stream.read(start - first + size)
    if escape:
        data = re.sub(re.escape(escape) + b".", lambda _: escape * 2, data, flags=re.DOTALL)
    return data[start - first :]


def first_line_end(stream: BinaryIO, split: FileSplit, header: Header) -> int | None:
    """Return the offset of the split's first CR or LF that is not escaped. A split with none has no row."""
    at, end = split.start, split.start + split.length
    while at < end:
        block = _read_unescaped(stream, at, min(_FIRST_READ, end - at), header.start, header.dialect.escape)
        if found := LINE_END.search(block):
            return at + found.start()
        at = at + len(block) if block else end
    return None


def is_in_quotes(stream: BinaryIO, split: FileSplit, line_end: int, header: Header, text: TextOptions) -> bool:
    """Return whether the line end at offset `line_end` lies inside a quoted field."""
    # 1. Find the floor, which is the nearest earlier offset where a row is known to start.
    # 2. Read backwards in blocks that double, until a quote settles the question, a row could be no longer, or the
    #    floor is reached.
    separator, quote, escape = header.dialect
    if not quote:
        return False
    stream.seek(0)
    floor = header.start or (len(BOM) if text.drops_bom and stream.read(len(BOM)) == BOM else 0)
    if isinstance(split, TableSplit):
        known = [offset for token, offset in _row_starts.copy() if token == split.token]
        if line_end + 1 in known or (line_end + 2 in known and _is_crlf(stream, line_end)):
            return False
        floor = max([floor, *(offset for offset in known if offset <= line_end)])
    lookback = QuoteLookback(separator[0], quote[0], text.max_record_size)
    end, size = line_end, _FIRST_READ
    while end > floor and not lookback.decided:
        start = max(floor, end - size)
        lookback.take(_read_unescaped(stream, start, end - start, floor, escape))
        end, size = start, min(2 * size, _MAX_READ)
    lookback.take(b"\n")  # A row starts at the floor.
    return lookback.inside


def _is_crlf(stream: BinaryIO, offset: int) -> bool:
    stream.seek(offset)
    return stream.read(2) == b"\r\n"


class ChunkNote(NamedTuple):
    """What the reader of a chunk of a stream cannot see for itself."""

    header: Header | None
    """This is None if the stream ended before the search did. Then the chunk is all of it."""
    is_last: bool
    sample: bytes
    """The last chunk has the stream's first bytes here: all, or more than SAMPLE_BYTES."""


class RowCutter:
    """The Cutter of a table. It leaves the footer and the closing rows to the last chunk."""

    def __init__(self, path: str, plain: Header, text: TextOptions, search: HeaderSearch | None, footer: int) -> None:
        """`plain` is the header if there is no `search`."""
        self._path, self._text, self._search, self._footer = path, text, search, footer
        self._header = None if search else plain
        self._pending = b""  # These bytes came before the block, from the start of a row on.
        self._offset = 0  # The pending bytes start at this offset in the stream.
        self._gave_up = False  # A row was too long, and the reader will refuse it.
        self._has_cut = False  # This is true if the latest block was cut.
        self._sample = b""

    @property
    def note(self) -> ChunkNote:
        return ChunkNote(self._header, not self._has_cut, b"" if self._has_cut else self._sample)

    def __call__(self, block: bytes, min_offset: int) -> int:
        cut = -1 if self._gave_up else self._cut(block, min_offset)
        self._has_cut = cut >= 0
        if len(self._sample) <= SAMPLE_BYTES:
            self._sample += block[: min(cut if self._has_cut else len(block), SAMPLE_BYTES + 1)]
        return cut

    def _cut(self, block: bytes, min_offset: int) -> int:
        # 1. Gather blocks until the header is known.
        # 2. Scan the rows from the last known row start, for one that starts at `min_offset` or later and leaves the
        #    footer whole.
        # 3. If there is none, keep only the unfinished rows for the next block.
        data, before = self._pending + block, len(self._pending)
        if self._header is None:
            assert self._search is not None
            self._header, self._pending = self._search.find(data, False, self._path), data
            if self._header is None:
                return -1
        header = self._header
        skipped = 0
        if not self._offset:
            skipped = header.start or (len(BOM) if self._text.drops_bom and data.startswith(BOM) else 0)
        min_offset = max(before + min_offset, header.offset + 1 - self._offset)
        cut, last = row_starts(data[skipped:], header.dialect, max(1, min_offset - skipped), self._footer)
        if cut >= 0:
            self._offset, self._pending = self._offset + skipped + cut, b""
            return skipped + cut - before
        last += skipped if last or header.start else 0
        self._offset, self._pending = self._offset + last, data[last:]
        if header.dialect.spans_lines:
            self._gave_up = len(self._pending) > self._text.max_record_size + len(BOM) + 1
        elif not self._pending.endswith(b"\r"):  # A row's start has no bearing on its end.
            self._offset, self._pending = self._offset + len(self._pending), b""
        return -1
