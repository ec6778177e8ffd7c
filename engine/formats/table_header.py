"""Finds a table's header, and the wanted columns in it."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from engine._core.meter import Meter
from engine._core.rows import RowScanner
from engine._core.table_records import ListRecords
from engine.errors import InputError
from engine.formats.lines import TextOptions

MOST_HEAD_BYTES = 4 << 20
_MOST_ROWS = 100
_TITLE_REACH = 16 << 10
_USUAL_SEPARATORS = (b",", b";", b"\t", b"|")
_NO_END = (1 << 63) - 1


class Header(NamedTuple):
    separator: bytes
    names: tuple[str, ...]
    offset: int
    """Of its row. The data starts after it."""

    @property
    def may_be_title(self) -> bool:
        return sum(bool(name.strip()) for name in self.names) == 1


@lru_cache(4096)
def _plain(name: str) -> str:
    import unicodedata

    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("\ufeff", "")
    return "".join(plain.split()).strip('"')  # quotes stay on a name that has a space before them


def places_of(name: str, names: Sequence[object]) -> list[int]:
    """Where the name is. Unless it is there exactly, letter case, white space and underscores make no difference."""
    return [i for i, other in enumerate(names) if other == name] or [
        i for i, other in enumerate(names) if isinstance(other, str) and _plain(other) == _plain(name)
    ]


def place_of(name: str, names: Sequence[object]) -> int:
    places = places_of(name, names)
    if not places:
        raise InputError(f"there is no column {name!r}; there are {_listed(names)}")
    if len(places) > 1:
        raise InputError(
            f"the columns {places[0]} and {places[1]} could both be {name!r}; give the one you mean by its index"
        )
    return places[0]


def _listed(names: Sequence[object]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:40]) + ", ..." * (len(names) > 40)


def _line_at(offset: int, head: bytes) -> int:
    return len(head[:offset].splitlines()) + 1


class _Unfinished(Exception):
    """The rest of the head is not a whole row."""


class HeaderSearch:
    """The header is the first row that has all the wanted `names`, at the given separator or at a usual one.

    With no names it is the first row that is not empty.
    """

    def __init__(self, names: Sequence[str], separator: bytes, quoting: bool, text: TextOptions) -> None:
        self._names, self._quoting, self._encoding = names, quoting, text.encoding
        self._separators = list(dict.fromkeys([separator, *(_USUAL_SEPARATORS if names else ())]))
        self._raw = TextOptions(None, keep_bom=not text.drops_bom)

    def read(self, read: Callable[[int], bytes], path: str) -> Header:
        """The header of the stream that `read` reads."""
        head = b""
        while True:
            more = read(max(1024, 7 * len(head)))
            head += more
            if (header := self.find(head, not more, path)) is not None:
                return header

    def find(self, head: bytes, is_whole: bool, path: str) -> Header | None:
        """The header of a file that starts with `head`, or None if more of the file is needed."""
        best: tuple[list[str], Header] | None = None
        for header in self._rows_at_any_separator(head, is_whole):
            absent = [name for name in self._names if not places_of(name, header.names)]
            if not absent:
                in_doubt = self._names and header.may_be_title
                return self._below_title(header, head, is_whole, path) if in_doubt else header
            if best is None or (len(absent), -len(header.names)) < (len(best[0]), -len(best[1].names)):
                best = absent, header
        if not is_whole and len(head) < MOST_HEAD_BYTES:
            return None
        if best is not None and any(self._rows(head, is_whole, self._separators[0])):
            raise self._not_found(*best, head, path)
        if is_whole:
            return Header(self._separators[0], (), -1)  # it has no rows, or a quote that its reader will find unclosed
        raise InputError(
            f"no header ends in the first {MOST_HEAD_BYTES >> 20} MB; look for an unclosed quote", path=path
        )

    def _below_title(self, lone: Header, head: bytes, is_whole: bool, path: str) -> Header | None:
        """A name that stands alone is a title if a later row has it among others."""
        if not is_whole and len(head) <= _TITLE_REACH:
            return None
        near = head[:_TITLE_REACH]  # the same for every reader of the file, however much it has read
        headers = [
            row
            for separator in self._separators
            if separator in near
            for row in self._rows(near, len(head) <= _TITLE_REACH, separator)
            if not row.may_be_title and all(places_of(name, row.names) for name in self._names)
        ]
        header = min(headers, key=lambda row: row.offset, default=lone)
        separator = header.separator.decode(errors="replace")
        if header.separator != lone.separator and separator not in "".join(lone.names):
            raise InputError(
                f"this line may be the header, under a title, or a value of the one column {self._names[0]!r}; "
                f"give {separator!r} as the separator, or else give the column by its index with header=True",
                path=path,
                line=_line_at(header.offset, head),
            )
        return header

    def _rows_at_any_separator(self, head: bytes, is_whole: bool) -> Iterator[Header]:
        yield from islice(self._rows(head, is_whole, self._separators[0]), 1)  # nearly always the header
        rows = [row for separator in self._separators for row in self._rows(head, is_whole, separator)]
        yield from sorted(rows, key=lambda row: row.offset)

    def _rows(self, head: bytes, is_whole: bool, separator: bytes) -> Iterator[Header]:
        if not is_whole:
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        scanner = RowScanner(
            Meter(), io.BytesIO(head), separator, self._quoting, self._raw, self, 0, False, -1, _NO_END
        )
        try:
            rows = ListRecords(scanner, True)
            filled = (row for row in rows if (b"".join(row[1]).strip(b" \t") if self._names else row[1]))
            for offset, fields in islice(filled, _MOST_ROWS):
                names = tuple(field.decode(self._encoding or "utf-8", "replace") for field in fields)
                yield Header(separator, names, offset)
        except _Unfinished:
            return

    def _not_found(self, absent: list[str], nearest: Header, head: bytes, path: str) -> InputError:
        names = "".join(nearest.names)
        advice = "correct the name or the separator, or give columns by index if the file has no header"
        if "\ufffd" in names or "\0" in names:
            advice = f"it is not {self._encoding or 'utf-8'} text, so name the file's encoding with encoding="
        return InputError(
            f"the header has no column {' or '.join(map(repr, absent))}; it has {_listed(nearest.names)}; {advice}",
            path=path,
            line=_line_at(nearest.offset, head),
        )

    def unclosed(self, offset: int, start: bytes) -> None:
        raise _Unfinished

    too_long = unclosed

    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None:
        raise error
