"""Tables as text: fields between separators, with or without quotes."""

import os
from collections.abc import Iterable
from types import EllipsisType
from typing import Any, Literal

from engine._core.sinks.columns import Kind
from engine.context import Context
from engine.errors import JobError
from engine.formats.file_input import Cutter
from engine.formats.file_split import FileSplit
from engine.formats.input import RecordReader
from engine.formats.tables.columns import Converters, Missing, wanted_columns
from engine.formats.tables.dialect import checked_dialect, encoded_mark
from engine.formats.tables.header import Header
from engine.formats.tables.reader import TableOptions, TableRecordReader
from engine.formats.tables.search import HeaderSearch
from engine.formats.tables.splits import RowCutter, TableSplit
from engine.formats.text.input import LineInputFormat
from engine.formats.text.lines import MAX_RECORD_SIZE
from engine.sizes import Size

_MAX_FOOTER_ROWS = 1000


class _TableInputFormat(LineInputFormat[int, Any]):
    _usual_quote: str | None
    _usual_separator: str
    _usual_limit: Size

    def __init__(
        self,
        separator: str | bytes | None = None,
        *,
        columns: Converters | None = None,
        header: bool | None = None,
        missing: Missing = None,
        bad_rows: Literal["error", "skip"] = "error",
        quote: str | bytes | EllipsisType | None = ...,
        escape: str | bytes | None = None,
        comment: str | bytes | None = None,
        skip_lines: int = 0,
        footer: int | None = None,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        max_record_size: Size | None = None,
        recursive: bool = False,
    ) -> None:
        limit = self._usual_limit if max_record_size is None else max_record_size
        super().__init__(encoding=encoding, errors=errors, max_record_size=limit, recursive=recursive)
        if bad_rows not in ("error", "skip"):
            raise JobError(f'bad_rows must be "error" or "skip", not {bad_rows!r}')
        if header not in (None, True, False) or type(header) is int:
            raise JobError(
                f"header= is True or False, not {header!r:.80}: True if the first row has the names, "
                "with skip_lines= for any lines above it"
            )
        if columns is None and (missing is not None or (bad_rows != "error" and not header)):
            raise JobError("missing= has a meaning only with columns=, and bad_rows= only with that or header=True")
        if type(skip_lines) is not int or skip_lines < 0:
            raise JobError(f"skip_lines= is a number of lines, not {skip_lines!r:.80}")
        if footer is not None and (type(footer) is not int or not 0 <= footer <= _MAX_FOOTER_ROWS):
            raise JobError(f"footer= is a number of rows, up to {_MAX_FOOTER_ROWS:,}; not {footer!r:.80}")
        wanted = [] if columns is None else wanted_columns(columns, missing, encoding is not None)
        names = [column.label for column in wanted if isinstance(column.label, str)]
        if names and header is False:
            raise JobError(f"the column {names[0]!r} is given by name, which needs a header")
        dialect = checked_dialect(
            self._usual_separator if separator is None else separator,
            self._usual_quote if quote is ... else quote,
            escape,
            self.text_options.encoding,
        )
        comment_mark = b"" if comment is None else encoded_mark(comment, "comment", self.text_options.encoding)
        has_header = bool(names or header)
        search = None
        if has_header or skip_lines or footer or (dialect.quote and (wanted or comment_mark)):
            search = HeaderSearch(
                dialect=dialect,
                text=self.text_options,
                has_header=has_header,
                names=tuple(names),
                skip_lines=skip_lines,
                comment=comment_mark,
                separator_is_given=separator is not None,
                quote_is_given=quote is not ...,
            )
        self._options = TableOptions(
            Header(dialect, comment_mark), search, self.text_options, wanted, bad_rows == "skip", footer
        )
        self.__mrengine_native__ = all(column.kind is not Kind.OBJECTS for column in wanted)

    def cut_whole_file(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        token = os.urandom(16)
        return (TableSplit(**vars(split), token=token) for split in super().cut_whole_file(whole, split_size))

    def stream_cutter(self, split: FileSplit) -> Cutter | None:
        options = self._options
        return RowCutter(split.path, options.plain, self.text_options, options.search, options.footer or 0)

    def reader(self, split: FileSplit, context: Context) -> RecordReader[int, Any]:
        return TableRecordReader(split, context, self._options)


class DelimitedInputFormat(_TableInputFormat):
    """Gives (byte offset, `line.split(separator)`) for each line. The separator is a tab unless given.

    Quotes mean nothing, unless `quote` is given or the header has them. The separator may be of any length, and
    `max_record_size` is "256MB" unless given. `columns`, `header`, `missing`, `bad_rows`, `escape`, `comment`,
    `skip_lines`, `footer`, `encoding`, `errors` and `recursive` are as for CsvInputFormat.
    """

    _usual_quote, _usual_separator, _usual_limit = None, "\t", MAX_RECORD_SIZE


class CsvInputFormat(_TableInputFormat):
    """Gives (byte offset, list of fields) for each record that Python's `csv.reader` gives.

    separator: one byte. Default: a comma, or the one that the header shows.
    columns: names or indexes with their types or converters, as in {"DepDelay": int, 3: str}, or a list of those to be
        read as text. The record is then a tuple of only these fields. Default: all fields, as text.
    header: whether each file has a header, which is left out. Default: True if a column is given by name.
    missing: the texts that become None, as a list or by column. Default: "", "NA" and "\\N", in all but text columns.
    bad_rows: "skip" counts and passes over a row that does not fit the header or the columns. Default: "error".
    quote: one byte, or None for no quoting. Default: '"'.
    escape: one byte, such as a backslash, that makes the next character an ordinary one. Default: none.
    comment: lines that start with this text are left out. Default: none.
    skip_lines: how many of each file's first lines are left out. Default: 0.
    footer: how many of each file's last rows are left out. Default: none, and a closing total is an error.
    max_record_size: a longer row is an error. Default: "16MB".
    encoding, errors, recursive: as for TextInputFormat.
    """

    # The limit is also how far a split may have to look back to know whether it starts inside quotes.
    _usual_quote, _usual_separator, _usual_limit = '"', ",", 16 << 20
