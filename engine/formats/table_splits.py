"""Where rows start in the middle of a table, when a line end may be inside quotes."""

import re
from collections import deque
from typing import BinaryIO

from engine._core.rows import QuoteLookback, row_starts
from engine.formats.file_split import FileSplit
from engine.formats.lines import TextOptions
from engine.formats.table_header import Header, HeaderSearch

_BOM = b"\xef\xbb\xbf"
_LINE_END = re.compile(b"[\r\n]")
_FIRST_READ, _LONGEST_READ = 4 << 10, 256 << 10

_row_starts: deque[tuple[bytes, int]] = deque(maxlen=256)
"""Where this process's latest splits ended. Looking back can stop there, which matters in a file with no quotes."""


class TableSplit(FileSplit):
    token: bytes = b""
    """The same for the splits of one file in one run, and for no others."""

    def note_row_start(self, offset: int) -> None:
        _row_starts.append((self.token, offset))


def first_line_end(stream: BinaryIO, split: FileSplit) -> int | None:
    """The offset of the split's first CR or LF. If it has none, it has no row."""
    at, end = stream.seek(split.start), split.start + split.length
    while at < end and (block := stream.read(min(_FIRST_READ, end - at))):
        if found := _LINE_END.search(block):
            return at + found.start()
        at += len(block)
    return None


def is_in_quotes(stream: BinaryIO, split: FileSplit, line_end: int, separator: bytes, text: TextOptions) -> bool:
    """It reads back to the nearest quote that settles the question, and no further than a row can be long."""
    stream.seek(0)
    floor = len(_BOM) if text.drops_bom and stream.read(len(_BOM)) == _BOM else 0
    if isinstance(split, TableSplit):
        known = [offset for token, offset in _row_starts.copy() if token == split.token]
        if line_end + 1 in known or (line_end + 2 in known and _is_crlf(stream, line_end)):
            return False
        floor = max([floor, *(offset for offset in known if offset <= line_end)])
    lookback = QuoteLookback(separator[0], text.max_record_size)
    end, size = line_end, _FIRST_READ
    while end > floor and not lookback.decided:
        start = stream.seek(max(floor, end - size))
        lookback.take(stream.read(end - start))
        end, size = start, min(2 * size, _LONGEST_READ)
    lookback.take(b"\n")  # a row starts at the floor
    return lookback.inside


def _is_crlf(stream: BinaryIO, offset: int) -> bool:
    stream.seek(offset)
    return stream.read(2) == b"\r\n"


class RowCutter:
    """The Cutter of a table. Its `note` is the header, which it gives to every piece."""

    def __init__(
        self, path: str, separator: bytes, quoting: bool, text: TextOptions, search: HeaderSearch | None
    ) -> None:
        self._path, self._separator, self._quoting, self._text, self._search = path, separator, quoting, text, search
        self.note: Header | None = None
        self._pending = b""  # what came before the block, from the start of a row on
        self._offset = 0  # of that row
        self._gave_up = False  # on a row that is too long, which the piece's reader will refuse

    def __call__(self, block: bytes, least: int) -> int:
        if self._gave_up:
            return -1
        data, before = self._pending + block, len(self._pending)
        if self._search is not None and self.note is None:
            self.note, self._pending = self._search.find(data, False, self._path), data
            if self.note is None:
                return -1
            self._separator = self.note.separator
        skipped = len(_BOM) if not self._offset and self._text.drops_bom and data.startswith(_BOM) else 0
        least = max(before + least, self.note.offset + 1 - self._offset if self.note else 0)
        cut, last = row_starts(data[skipped:], self._separator, self._quoting, max(1, least - skipped))
        last += skipped if last else 0
        self._offset += last
        if cut >= 0:
            self._pending = b""
            return last - before
        self._pending = data[last:]
        if not self._quoting and not self._pending.endswith(b"\r"):  # a row's start has no bearing on its end
            self._offset, self._pending = self._offset + len(self._pending), b""
        self._gave_up = self._quoting and len(self._pending) > self._text.max_record_size + len(_BOM) + 1
        return -1
