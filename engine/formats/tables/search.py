"""Finds a table's header among its first lines."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from engine.errors import InputError
from engine.formats.tables.dialect import Dialect, fields_line, sep_line
from engine.formats.tables.head import MAX_HEAD_BYTES, SAMPLE_BYTES, Head, Row, TooShort
from engine.formats.tables.header import Header, indexes_of, listed_names
from engine.formats.tables.likeness import (
    Fields,
    commonest_width,
    could_be_data,
    filled,
    is_numeric,
    is_plain_data,
    is_ruler,
    is_text,
    is_units,
    names_numbers,
    width_without_padding,
)
from engine.formats.text.lines import TextOptions

_MAX_ROWS = 100
_COMPARED_ROWS = 9  # This many rows below a header show what its data is like.
_MAX_TITLE_BYTES = 16 << 10
_TWO_LINES = re.compile(rb'([^\r\n"]{1,4096}\r?\n)([^\r\n"]*)[\r\n]')  # Neither line may have a quote.
_USUAL_SEPARATORS = (b",", b";", b"\t", b"|")


class HeaderSearch(NamedTuple):
    """What the format was told about a file's first lines."""

    dialect: Dialect
    text: TextOptions
    has_header: bool
    names: tuple[str, ...]
    skip_lines: int
    comment: bytes
    separator_is_given: bool
    quote_is_given: bool

    def read(self, read: Callable[[int], bytes], path: str) -> tuple[Header, bytes]:
        """Return the header of the stream that `read` reads, and what was read: all, or more than SAMPLE_BYTES."""
        data = b""
        while True:
            size = max(SAMPLE_BYTES + 1, 3 * len(data))
            more = read(size)
            data += more
            if (header := self.find(data, len(more) < size, path)) is not None:
                return header, data

    def find(self, data: bytes, is_whole: bool, path: str) -> Header | None:
        """Return the header of a file that starts with `data`, or None if more of the file is needed."""
        if self.names and (start := _TWO_LINES.match(data)) and (header := _sole_header(self, start[1])):
            # A folder of small files has the same header many times, and the search would be most of the work.
            fields = start[2].split(header.dialect.separator)
            if len(fields) == len(header.fields) and is_plain_data(fields):
                return header
        try:
            return _Finder(self, Head(data, is_whole, self.text.drops_bom), path).header()
        except TooShort:
            return None


@lru_cache(64)
def _sole_header(search: HeaderSearch, line: bytes) -> Header | None:
    """Return the header that a file's first line is, if nothing but the row after it could change that."""
    if search.comment or search.dialect.escape or search.dialect.quote not in (b"", b'"'):
        return None
    try:
        header = _Finder(search, Head(line, True, search.text.drops_bom), "").header()
    except InputError:
        return None
    return header if header.offset == 0 and filled(header.fields) > 1 else None


class _Candidate(NamedTuple):
    """A row that may be the header, as one dialect reads it."""

    dialect: Dialect
    row: Row


class _Finder:
    """One search in one file."""

    def __init__(self, search: HeaderSearch, head: Head, path: str) -> None:
        self._search, self._head, self._path = search, head, path
        self._dialect, self._comment, self._start = search.dialect, search.comment, 0
        self._separator_is_known = search.separator_is_given

    def header(self) -> Header:
        # 1. Pass the skipped lines, the comments and `sep=`. A `#Fields:` line among them is the header.
        # 2. Find the row that has the wanted names or, with no names, the first that is shaped like a header.
        # 3. Refuse the file if a row above that one looks like data, since it would be lost.
        # 4. Let the header show whether fields are quoted, and look under it for a ruler and a row of units.
        if (logged := self._pass_first_lines()) is not None:
            return self._log_header(logged)
        if not self._search.has_header:
            self._check_separator()
        elif found := self._by_names() if self._search.names else self._by_shape():
            return self._completed(*self._unquoted(found))
        elif not self._head.is_whole:
            raise self._error(f"no header ends in the first {MAX_HEAD_BYTES >> 20} MB; look for an unclosed quote")
        # With no header where one should be, the file has no rows, or a quote that its reader will find unclosed.
        return Header(self._dialect, self._comment, self._start)

    def _pass_first_lines(self) -> bytes | None:
        """Move the start past skipped lines, comments and `sep=`. Return the names after `#Fields:`, if any."""
        to_skip, in_preamble = self._search.skip_lines, False
        for line, end in self._head.lines():
            if to_skip:
                self._start, to_skip = end, to_skip - 1
            elif self._search.has_header and (names := fields_line(line)):
                self._start = end
                return names
            elif not in_preamble and (separator := sep_line(line)):
                self._start, self._dialect = end, self._dialect.with_separator(separator)
                self._separator_is_known = True
            elif not in_preamble and (not line or (self._comment and line.startswith(self._comment))):
                self._start = end if line else self._start
            elif line.startswith(b"#"):
                in_preamble = True
            else:
                break
        if to_skip and not self._head.is_whole:
            raise self._error(f"skip_lines= can pass over no more than the first {MAX_HEAD_BYTES >> 20} MB")
        return None

    def _log_header(self, names: bytes) -> Header:
        """The names after `#Fields:` may have spaces between them, though the rows have another separator."""
        self._comment = self._comment or b"#"
        between = next((mark for mark in self._separators() if mark in names), None)
        fields = tuple(field.strip() for field in names.split(between))
        dialects = [self._dialect.with_separator(mark) for mark in (*self._separators(), b" ")]
        dialect = next((d for d in dialects if commonest_width(self._below(d), 0) >= len(fields)), self._dialect)
        width = self._usual_width(fields, self._below(dialect))
        return Header(dialect, self._comment, self._start, -1, fields, self._decoded(fields), width)

    def _check_separator(self) -> None:
        """Refuse a file with no header whose commas are all inside numbers, and which another separator fits."""
        if self._separator_is_known:
            return
        lines = [line for line, _ in islice(self._head.lines(self._start), _COMPARED_ROWS) if line]
        if len(lines) < 2 or any(self._dialect.separator in re.sub(rb"(?<=\d),(?=\d)", b"", line) for line in lines):
            return
        for mark in self._separators()[1:]:
            widths = {len(fields) for fields in self._below(self._dialect.with_separator(mark))}
            if len(widths) == 1 and widths != {1}:
                raise self._error(self._which_separator(mark), self._start)

    def _which_separator(self, other: bytes) -> str:
        usual = self._dialect.separator.decode(errors="replace")
        return f"the fields seem to be separated by {other.decode()!r}; give that as the separator, or else {usual!r}"

    def _by_names(self) -> _Candidate | None:
        """The header is the first row that has all the names, at the given separator or at a usual one."""
        nearest: tuple[list[str], _Candidate] | None = None
        for found in self._rows_at_any_separator():
            absent = self._absent(found.row)
            if not absent:
                found = self._below_title(found) if filled(found.row.fields) == 1 else found
                self._check_rows_above(found)
                return found
            if nearest is None or (len(absent), -len(found.row.fields)) < (
                len(nearest[0]),
                -len(nearest[1].row.fields),
            ):
                nearest = absent, found
        if nearest is not None and any(self._rows(self._dialect)):
            raise self._not_found(*nearest)
        return None

    def _below_title(self, lone: _Candidate) -> _Candidate:
        """A name that stands alone is a title if a later row has it among others."""
        near = self._head.within(_MAX_TITLE_BYTES)
        dialects = [self._dialect.with_separator(mark) for mark in self._separators()]
        headers = [
            _Candidate(dialect, row)
            for dialect in dialects
            for row in self._rows(dialect, near)
            if filled(row.fields) > 1 and not self._absent(row)
        ]
        found = min(headers, key=lambda found: found.row.offset, default=lone)
        separator = found.dialect.separator
        if separator != lone.dialect.separator and separator not in b"".join(lone.row.fields):
            raise self._error(
                f"this line may be the header, under a title, or a value of the one column {self._search.names[0]!r}; "
                f"give {separator.decode(errors='replace')!r} as the separator, or else give the column by its index "
                "with header=True",
                found.row.offset,
            )
        return found

    def _check_rows_above(self, found: _Candidate) -> None:
        """What stands above the header is left out, so it must not be data."""
        above: list[Row] = []
        adjoining: list[Row] = []
        for row in self._head.rows(self._start, found.dialect):
            if row.offset == found.row.offset:
                break
            if not filled(row.fields):
                adjoining = []
            elif not self._is_remark(row):
                above.append(row)
                adjoining.append(row)
        if not above:
            return
        below = self._below(found.dialect, found.row.offset)
        like_data = [row for row in above if could_be_data(row.fields, found.row.fields, below)]
        # Details of an export can be as wide as the table. They come with a title, or are text, and end in a gap.
        only_data = like_data == above and any(is_numeric(field) for row in above for field in row.fields)
        if suspects := like_data if only_data else [row for row in like_data if row in adjoining]:
            line = self._head.line_number(found.row.offset)
            raise self._error(
                f"this row looks like a part of the table, but the header seems to be on line {line}, with "
                f"{listed_names(self._decoded(found.row.fields))}; move the header to the top or correct the column's "
                f"name, or leave out what is above it with skip_lines={line - 1}",
                suspects[0].offset,
            )

    def _by_shape(self) -> _Candidate | None:
        """With no names to look for, the header is the first row, unless that is too narrow to be more than a title."""
        first = next((row for row in self._rows(self._dialect, keeps_blank=True)), None)
        if first is None:
            return None
        fitting: list[_Candidate] = []
        for mark in [self._dialect.separator] if self._separator_is_known else self._separators():
            if not fitting or mark in b"".join(fitting[0].row.fields) or fitting[0].row != first:
                fitting += islice(self._heading_rows(self._dialect.with_separator(mark)), 1)
        if not fitting:
            self._check_is_no_title(first)
            return _Candidate(self._dialect, first)
        found, *others = sorted(fitting, key=lambda found: found.row.offset)
        for other in others:
            widths = {len(fields) for fields in self._below(other.dialect, other.row.offset)}
            if other.row.offset == found.row.offset and widths == {len(other.row.fields)}:
                raise self._error(self._which_separator(other.dialect.separator), found.row.offset)
        self._check_rows_above(self._later_names(found) or found)
        return found

    def _check_is_no_title(self, first: Row) -> None:
        """Under a title, a header over text looks like any other row."""
        below = self._below(self._dialect, first.offset)
        if filled(first.fields) > 1 or not first.fields[0].strip() or len(below) < 2:
            return
        if len({len(fields) for fields in below}) == 1 and filled(below[0]) > 1 and not any(map(is_numeric, below[0])):
            raise self._error(
                f"this row may be the header or a title; give skip_lines={self._head.line_number(first.offset)}, "
                "and keep header=True if the next row has the names",
                first.offset,
            )

    def _later_names(self, found: _Candidate) -> _Candidate | None:
        """Return the real header, if the first row is data because sorting has moved the header down."""
        numbers = [i for i, field in enumerate(found.row.fields) if is_numeric(field)]
        if not numbers:
            return None
        rows = [row for row in self._rows(found.dialect) if len(row.fields) == len(found.row.fields)]
        odd = [row for row in rows if any(is_text(row.fields[i]) for i in numbers)]
        if len(odd) != 1 or not all(map(is_text, odd[0].fields)) or odd[0].offset < found.row.offset:
            return None
        return _Candidate(found.dialect, odd[0])

    def _heading_rows(self, dialect: Dialect) -> Iterator[_Candidate]:
        """Yield the rows that are as wide as those below them, and look like their names."""
        end_of_last = None
        for row in self._rows(dialect):
            if len(row.fields) > 1:
                below = self._below(dialect, row.offset)
                width = commonest_width(below, len(row.fields))
                is_wide = width_without_padding(row.fields) <= width and all(
                    not filled(fields[len(row.fields) :]) for fields in below if len(fields) == width
                )
                # A title or a row of group names has gaps, and the real names come after it.
                has_gaps = filled(row.fields) < min(max(map(filled, below), default=0), len(row.fields))
                is_title = has_gaps and any(
                    filled(fields) > filled(row.fields) and names_numbers(fields, below[i + 1 :])
                    for i, fields in enumerate(below)
                )
                is_title |= filled(row.fields) == 1 and has_gaps and bool(row.fields[0].strip())
                if is_wide and not is_title:
                    follows_gap = end_of_last is not None and self._has_gap(end_of_last, row.offset, dialect)
                    is_text_after_gap = follows_gap and not any(map(is_numeric, row.fields))
                    if end_of_last is None or names_numbers(row.fields, below) or is_text_after_gap:
                        yield _Candidate(dialect, row)
                    elif any(map(is_numeric, row.fields[:1])) or not self._names_follow(below):
                        return
            if not (len(row.fields) == 1 and self._is_remark(row)):
                end_of_last = row.offset

    @staticmethod
    def _names_follow(rows: Sequence[Fields]) -> bool:
        return any(names_numbers(fields, rows[i + 1 :]) for i, fields in enumerate(rows))

    def _has_gap(self, offset: int, next_offset: int, dialect: Dialect) -> bool:
        """Whether a blank row lies between two that are not."""
        return next(islice(self._head.rows(offset, dialect), 1, None)).offset < next_offset

    def _unquoted(self, found: _Candidate) -> _Candidate:
        """Quotes around names, or commas in place of tabs, show that quotes are no part of the values."""
        if found.dialect.quote or self._search.quote_is_given or any('"' in name for name in self._search.names):
            return found
        is_csv = found.dialect.separator in (b",", b";") and found.dialect != self._search.dialect
        if not is_csv and not any(re.fullmatch(b'".*"', name) for name in found.row.fields):
            return found
        if len(found.dialect.separator) > 1:
            what = "the header has quotes, which cannot be read with so long a separator; to keep them give quote=None"
            raise self._error(what, found.row.offset)
        dialect = found.dialect._replace(quote=b'"')
        self._start = found.row.offset
        return _Candidate(dialect, next(self._head.rows(found.row.offset, dialect), found.row))

    def _completed(self, dialect: Dialect, row: Row) -> Header:
        fields, offset, units = tuple(row.fields), row.offset, None
        following = self._rows_below(dialect, offset)
        rows = list(islice(following, 1))
        if rows and not (len(rows[0].fields) == len(fields) and is_plain_data(rows[0].fields)):
            rows += following
        if rows and is_ruler(rows[0].fields, fields):
            offset = rows.pop(0).offset
        below = [row.fields for row in rows]
        if len(rows) > 1 and is_units(below[0], below[1:]):
            units = rows[0].offset, next(self._head.lines(rows[0].offset))[0]
        width = self._usual_width(fields, below)
        return Header(dialect, self._comment, self._start, offset, fields, self._decoded(fields), width, units)

    @staticmethod
    def _usual_width(header: Fields, below: Sequence[Fields]) -> int:
        if all(len(fields) == len(header) for fields in below):
            return len(header)
        named = width_without_padding(header)
        fitting = [fields for fields in below if len(fields) >= named and not filled(fields[len(header) :])]
        # A quote after a space hides no separator, so such a row may only seem to end in one more.
        fitting = [fields for fields in fitting if not any(f.startswith(b' "') and f.count(b'"') == 1 for f in fields)]
        return commonest_width(fitting, len(header))

    def _separators(self) -> list[bytes]:
        usual = [mark for mark in _USUAL_SEPARATORS if mark not in self._dialect]
        return [self._dialect.separator, *usual]

    def _rows_at_any_separator(self) -> Iterator[_Candidate]:
        def candidates(dialect: Dialect) -> Iterator[_Candidate]:
            return (_Candidate(dialect, row) for row in self._rows(dialect))

        yield from islice(candidates(self._dialect), 1)  # The first row is nearly always the header.
        each = [candidates(self._dialect.with_separator(mark)) for mark in self._separators()]
        yield from heapq.merge(*each, key=lambda found: found.row.offset)

    def _rows(self, dialect: Dialect, head: Head | None = None, keeps_blank: bool = False) -> Iterator[Row]:
        """Yield the rows that could be the header."""
        left = _MAX_ROWS
        for row in (head or self._head).rows(self._start, dialect):
            if (row.fields if keeps_blank else filled(row.fields)) and not self._is_comment(row):
                yield row
                left -= not self._is_remark(row)
                if not left:
                    return

    def _rows_below(self, dialect: Dialect, offset: int = -1) -> Iterator[Row]:
        rows = self._head.rows(max(offset, self._start), dialect)
        data = (row for row in rows if row.offset > offset and filled(row.fields) and not self._is_comment(row))
        return islice(data, _COMPARED_ROWS)

    def _below(self, dialect: Dialect, offset: int = -1) -> list[Fields]:
        return [row.fields for row in self._rows_below(dialect, offset)]

    def _is_comment(self, row: Row) -> bool:
        return bool(self._comment) and self._head.data.startswith(self._comment, row.offset)

    def _is_remark(self, row: Row) -> bool:
        """Whether it is a comment by the option or by convention. Such a row can still be the header."""
        return row.fields[0].startswith(b"#") or self._is_comment(row)

    def _decoded(self, fields: Fields) -> tuple[str, ...]:
        return tuple(field.decode(self._search.text.encoding or "utf-8", "replace") for field in fields)

    def _absent(self, row: Row) -> list[str]:
        names = self._decoded(row.fields)
        return [name for name in self._search.names if not indexes_of(name, names)]

    def _not_found(self, absent: list[str], nearest: _Candidate) -> InputError:
        names = self._decoded(nearest.row.fields)
        advice = "correct the name or the separator, or give columns by index if the file has no header"
        if any("\ufffd" in name or "\0" in name for name in names):
            advice = (
                f"it is not {self._search.text.encoding or 'utf-8'} text, so name the file's encoding with encoding="
            )
        elif any(name.strip("'") in absent for name in names):
            advice = 'if it has single quotes, give quote="\'"'
        elif sum(1 for _ in self._rows(self._dialect)) >= _MAX_ROWS:
            advice += f"; a header below the first {_MAX_ROWS} rows is found only with skip_lines="
        what = f"the header has no column {' or '.join(map(repr, absent))}; it has {listed_names(names)}; {advice}"
        return self._error(what, nearest.row.offset)

    def _error(self, what: str, offset: int | None = None) -> InputError:
        return InputError(what, path=self._path, line=None if offset is None else self._head.line_number(offset))
