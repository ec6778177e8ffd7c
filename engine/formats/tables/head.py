"""The first bytes of a table, as lines and as rows."""

import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from engine._core.base.meter import Meter
from engine._core.scan.rows import RowScanner
from engine.formats.tables._records import ListRecords
from engine.formats.tables.dialect import BOM, Dialect
from engine.formats.text.lines import TextOptions

MAX_HEAD_BYTES = 4 << 20
SAMPLE_BYTES = 64 << 10
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n)?")
_AS_BYTES = TextOptions(None, keep_bom=True)


class Row(NamedTuple):
    offset: int
    fields: list[bytes]


class TooShort(Exception):
    """The answer depends on more of the file than the head has."""


class _Unclosed(Exception):
    """The rest of the head is not a whole row."""


class _Trickle(io.BytesIO):
    """Gives little at first, since most callers want only a few rows."""

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[: max(2048, self.tell())])


class Head:
    """The bytes of a table that have been read so far. What lies beyond `limit` is taken not to exist.

    Whoever reads past the end gets TooShort, so a conclusion never depends on how much happened to be read.
    """

    def __init__(self, data: bytes, is_whole: bool, drops_bom: bool, limit: int = MAX_HEAD_BYTES) -> None:
        self.is_whole = is_whole and len(data) <= limit
        self._is_final = is_whole or len(data) > limit
        self._given, self._drops_bom = data, drops_bom
        if not self.is_whole:
            data = data[:limit].removesuffix(b"\r")  # An LF may follow.
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
        self.data = data
        self._first = len(BOM) if drops_bom and data.startswith(BOM) else 0

    def within(self, limit: int) -> "Head":
        return Head(self._given, self.is_whole, self._drops_bom, limit)

    def line_number(self, offset: int) -> int:
        return len(self.data[:offset].splitlines()) + 1

    def lines(self, start: int = 0) -> Iterator[tuple[bytes, int]]:
        """Yield each line from `start` on, with the offset of the next."""
        while start < len(self.data):
            match = _LINE.match(self.data, start or self._first)
            assert match is not None
            start = match.end()
            yield match[1], start
        self._reach_end()

    def rows(self, start: int, dialect: Dialect) -> Iterator[Row]:
        """Yield each row from `start` on. An empty line has no fields."""
        first = start or self._first
        scanner = RowScanner(Meter(), _Trickle(self.data[first:]), dialect, _AS_BYTES, self, position=first)
        try:
            for offset, fields in ListRecords(scanner, True):
                yield Row(start if offset == first else offset, fields)
        except _Unclosed:
            pass
        self._reach_end()

    def _reach_end(self) -> None:
        if not self._is_final:
            raise TooShort

    def unclosed(self, offset: int, start: bytes) -> None:
        raise _Unclosed

    too_long = unclosed

    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None:
        raise error
