"""Which rows of a table are data, and what is done with the others."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from engine.context import Context
from engine.errors import EngineError, InputError
from engine.formats.file_split import FileSplit
from engine.formats.tables.dialect import LINE_END, Dialect, fields_line, sep_line
from engine.formats.tables.head import SAMPLE_BYTES, Head
from engine.formats.tables.header import Header
from engine.formats.tables.likeness import (
    MAY_CLOSE,
    Fields,
    adds_up,
    filled,
    has_total_label,
    is_bare_numbers,
    is_closing_remark,
    is_ruler,
    is_run_of_rows,
    is_text,
    width_without_padding,
)

_AS_DATA = "give the columns by index, with skip_lines= in place of the header"


class RowShape(NamedTuple):
    """What `formats/tables/_row_sieve.pyx` expects of a row. The three widths of the header are 0 if there is none."""

    narrowest: int
    """The fewest fields that hold every wanted column."""
    named: int
    """The header's width without its closing blank fields."""
    header_width: int
    usual_width: int
    names: tuple[bytes, ...]
    prefixes: tuple[bytes, ...]
    """A row that starts with one of these is asked about."""
    may_close: Callable[[bytes], object]
    """Whether to ask about a row that is among the file's last, and otherwise looks like data."""
    spaced: bool
    drops_empty: bool
    drops_bom: bool
    doubts_quotes: bool
    """Whether to ask about a well-formed row whose lines could each be a row."""


class BadRows:
    """Raises, lists or counts the rows of one split that are not data."""

    def __init__(self, split: FileSplit, context: Context, skips: bool) -> None:
        self.split, self._context, self._skips = split, context, skips
        self.skipped: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        """Rows that could be nothing but comments, rulers and the like."""

    def refuse(self, kind: str, what: str, offset: int, row: bytes, cause: Exception | None = None) -> None:
        """Report a row that `bad_rows="skip"` or `skip_errors=` may pass over."""
        if self._skips:
            self.skipped[kind] += 1
            self._context.meter.records_read += 1
        else:
            self.doubt(f'{what}, or pass over such rows with bad_rows="skip"', offset, row, cause)

    def doubt(self, what: str, offset: int, row: bytes, cause: Exception | None = None) -> None:
        """Report a row that only `skip_errors=` may pass over."""
        error = InputError(what, record=row[:4000].decode(errors="replace"))
        error.__cause__ = cause
        self._context.bad_record(error, offset)

    def located(self, error: EngineError, offset: int, row: bytes) -> EngineError:
        """Return the error with its file, line and row, for a fault that no option passes over."""
        error.path, error.record = self.split.path, row[:4000].decode(errors="replace")
        return self._context.located(error, offset)


def quote_advice(row: bytes, dialect: Dialect) -> str:
    if not dialect.escape and b"\\" + dialect.quote in row:
        return 'if a backslash escapes its quotes give escape="\\\\", and if not correct the quote'
    return "correct the quote, or if quotes mean nothing in this file give quote=None"


class RowRules:
    """Says what the rows are that the native sieve has doubts about."""

    def __init__(
        self,
        header: Header,
        columns: Sequence[tuple[object, int]],
        *,
        missing: Collection[bytes],
        drops_bom: bool,
        doubts_quotes: bool,
        bad_rows: BadRows,
        sample: Callable[[], bytes],
    ) -> None:
        """`columns` has the label and the index of each wanted one. `sample` gives the file's first bytes."""
        self._header, self._columns, self._bad_rows, self._sample = header, columns, bad_rows, sample
        self._missing = missing
        self._names, spellings = _names_of(header.fields)
        prefixes = [header.comment, header.units[1] if header.units else b"", b"sep=" if header.start else b""]
        self.shape = RowShape(
            narrowest=max((index + 1 for _, index in columns), default=0),
            named=max(len(self._names), min(1, len(header.fields))),
            header_width=len(header.fields),
            usual_width=header.usual_width,
            names=spellings,
            prefixes=tuple(filter(None, prefixes)),
            may_close=MAY_CLOSE.match,
            spaced=header.spaced,
            drops_empty=bool(columns or header.fields),
            drops_bom=drops_bom,
            doubts_quotes=doubts_quotes and bool(header.dialect.quote and (columns or header.fields)),
        )

    def keeps(self, offset: int, row: bytes, fields: list[bytes], fits: bool, misquoted: bool, to_end: int) -> bool:
        """Return whether a doubtful row is data. Any other is counted or refused.

        `to_end` is 1 for the file's last row, 2 for the one before and so on, or 0 for one that is not so close.
        """
        header, refuse = self._header, self._bad_rows.refuse
        if kind := self._convention(offset, row, fields, to_end):
            self._bad_rows.left_out[kind] += 1
        elif misquoted or (not fits and self._holds_rows(row)):
            self._refuse_quotes(offset, row)
        elif self.shape.doubts_quotes and is_run_of_rows(row, len(fields), header.dialect.separator):
            what = (
                f"two stray quotes seem to have made one row of {len(row.splitlines()):,}; correct them or give "
                "quote=None, or if it is one row give quote='\"'"
            )
            raise self._bad_rows.located(InputError(what), offset, row)
        elif self._is_names(fields):
            what = "this row may be the header again, or a value that is spelt like it"
            if len(self._names) > 1:
                what = (
                    "this row looks like another header, with the columns in other places; give each table its own file"
                )
            refuse("repeated headers", f"{what}; if it is data {_AS_DATA}", offset, row)
        elif header.units and offset == header.units[0] and any(is_text(f) and f not in self._missing for f in fields):
            refuse("rows of units", f"this row looks like the header's units; if it is data {_AS_DATA}", offset, row)
        elif to_end and self.shape.drops_empty and self._is_total(offset, fields):
            what = (
                "this closing row looks like a total of the rows above; "
                f"leave it out with footer={to_end}, or read it as data with footer=0"
            )
            refuse("total rows", what, offset, row)
        elif not fits:
            self._refuse_width(offset, row, fields, to_end)
        else:
            return True
        return False

    def _convention(self, offset: int, row: bytes, fields: Fields, to_end: int) -> str | None:
        """Return the counter's name for a row that can only be something other than data, and otherwise None."""
        header = self._header
        if header.comment and row.startswith(header.comment):
            self._check_comment(offset, row)
            return "comments"
        if (header.fields or not offset) and (separator := sep_line(row)):
            if separator != header.dialect.separator:
                what = f"this line names another separator; give {separator.decode()!r} as the separator"
                raise self._bad_rows.located(InputError(what), offset, row)
            return "comments"
        if len(self._names) > 1 and [_plain(field) for field in fields[: width_without_padding(fields)]] == self._names:
            return "repeated headers"
        if (len(self._names) > 1 or (to_end and self._names)) and is_ruler(fields):
            return "rulers"
        return "closing remarks" if to_end and self.shape.drops_empty and is_closing_remark(fields) else None

    def _check_comment(self, offset: int, row: bytes) -> None:
        names, fields = fields_line(row), self._header.fields
        if LINE_END.search(row):
            what = f"a quote in this comment takes in the lines after it; {quote_advice(row, self._header.dialect)}"
        elif (
            names
            and fields
            and names.replace(self._header.dialect.separator, b" ").split() != b" ".join(fields).split()
        ):
            what = "this #Fields: line names other columns than the header did; give each table its own file"
        else:
            return
        raise self._bad_rows.located(InputError(what), offset, row)

    def _is_names(self, fields: Fields) -> bool:
        """Whether most of the row's fields are names of the header."""
        if len(self._names) < 2:
            return bool(self._names) and tuple(fields) == self._header.fields
        found = set(map(_plain, fields)).intersection(self._names) - {b""}
        return len(found) > max(1, filled(fields) / 2)

    def _holds_rows(self, row: bytes) -> bool:
        """Whether a later line of the row would be a whole row, if quotes meant nothing."""
        separators = max(self.shape.named, self.shape.narrowest, 2) - 1
        dialect = self._header.dialect
        return bool(dialect.quote) and any(line.count(dialect.separator) >= separators for line in row.splitlines()[1:])

    def _refuse_quotes(self, offset: int, row: bytes) -> None:
        advice = quote_advice(row, self._header.dialect)
        if more := len(row.splitlines()) - 1:  # It is never skipped, since good rows would go with it.
            what = f"a stray quote in this row takes in the next {more:,} line{'s' * (more != 1)}; {advice}"
            raise self._bad_rows.located(InputError(what), offset, row)
        what = f"a field goes on after its closing quote; {advice}"
        if self.shape.drops_empty:
            self._bad_rows.refuse("stray quotes", what, offset, row)
        else:
            self._bad_rows.doubt(what, offset, row)

    def _is_total(self, offset: int, fields: Fields) -> bool:
        if not (has_total_label(fields) or is_bare_numbers(fields)):
            return False
        header = self._header
        head = Head(self._sample(), True, self.shape.drops_bom, SAMPLE_BYTES)
        rows = [row for row in head.rows(header.start, header.dialect) if header.offset < row.offset < offset]
        return adds_up(fields, [row.fields for row in rows if filled(row.fields)], offset <= len(head.data))

    def _refuse_width(self, offset: int, row: bytes, fields: Fields, to_end: int) -> None:
        width, shape, dialect = len(fields), self.shape, self._header.dialect
        what = f"this row has {width} field{'s' * (width != 1)}"
        lacking = [label for label, index in self._columns if index >= width]
        is_short = bool(lacking) or width < shape.usual_width
        if lacking:
            what += f", too few for the column {lacking[0]!r}"
        elif is_short:
            what += (
                f" and {'the header' if shape.usual_width == shape.header_width else 'most rows'} {shape.usual_width}"
            )
        else:
            what += f" and the header only {shape.header_width}"
        if dialect.quote and not dialect.escape and b"\\" + dialect.quote in row:
            advice = quote_advice(row, dialect)
        elif row.startswith(b"#"):
            advice = 'if it is a comment give comment="#"'
        elif is_short and to_end and offset:
            advice = f"if it is a footer give footer={to_end}, and if not look for a lost field"
        elif is_short:
            advice = "look for a lost field or a line end in a field" if shape.header_width else "check the separator"
        elif not dialect.quote and b'"' in row:
            advice = "if its fields are in quotes give quote='\"'"
        else:
            advice = "look for a separator in a field without quotes" + " or with a space before them" * (b' "' in row)
        if shape.header_width and not lacking:
            advice += f"; for rows of any width {_AS_DATA}"
        self._bad_rows.refuse("short rows" if is_short else "long rows", f"{what}; {advice}", offset, row)


@lru_cache(64)
def _names_of(header: tuple[bytes, ...]) -> tuple[list[bytes], tuple[bytes, ...]]:
    """Return a header's names as they are compared here, and as the sieve looks for them."""
    plain = [_plain(field) for field in header[: width_without_padding(header)]]
    return plain, tuple({name for field in header for name in (field, field.strip())})


def _plain(field: bytes) -> bytes:
    return field.strip(b' \t"').lower()
