"""Tables as text: fields between separators, with or without quotes."""

import os
from collections.abc import Iterable
from typing import Any, Literal

from engine._core.columns import Kind
from engine.context import Context
from engine.errors import JobError
from engine.formats.file_input import Cutter
from engine.formats.file_split import FileSplit
from engine.formats.input import RecordReader
from engine.formats.lines import MAX_RECORD_SIZE
from engine.formats.table_columns import Converters, Missing, wanted_columns
from engine.formats.table_header import HeaderSearch
from engine.formats.table_reader import TableOptions, TableRecordReader
from engine.formats.table_splits import RowCutter, TableSplit
from engine.formats.text_input import LineInputFormat
from engine.sizes import Size


class _TableInputFormat(LineInputFormat[int, Any]):
    _quoting: bool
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
        encoding: str | None = "utf-8",
        errors: str = "strict",
        max_record_size: Size | None = None,
        recursive: bool = False,
    ) -> None:
        limit = self._usual_limit if max_record_size is None else max_record_size
        super().__init__(encoding=encoding, errors=errors, max_record_size=limit, recursive=recursive)
        if bad_rows not in ("error", "skip"):
            raise JobError(f'bad_rows must be "error" or "skip", not {bad_rows!r}')
        if columns is None and (missing is not None or bad_rows != "error"):
            raise JobError("missing= and bad_rows= have a meaning only with columns=")
        wanted = [] if columns is None else wanted_columns(columns, missing, encoding is not None)
        names = [column.label for column in wanted if isinstance(column.label, str)]
        if names and header is False:
            raise JobError(f"the column {names[0]!r} is given by name, which needs a header")
        mark = self._encoded(self._usual_separator if separator is None else separator)
        search = HeaderSearch(names, mark, self._quoting, self.text) if names or header else None
        self._options = TableOptions(mark, self._quoting, self.text, search, wanted, bad_rows == "skip")
        own_reader = type(self).reader is not _TableInputFormat.reader
        self.native = not own_reader and all(column.kind is not Kind.OBJECTS for column in wanted)

    def _encoded(self, separator: str | bytes) -> bytes:
        try:
            mark = separator.encode(self.text.encoding or "utf-8") if isinstance(separator, str) else separator
        except UnicodeEncodeError:
            raise JobError(f"the separator {separator!r} cannot be written as {self.text.encoding}") from None
        if not isinstance(mark, bytes) or not mark or b"\n" in mark or b"\r" in mark:
            raise JobError(f"the separator must be some text with no line end in it, not {separator!r:.80}")
        if self._quoting and (len(mark) > 1 or mark == b'"'):
            raise JobError(
                f"a CSV separator is one byte other than the quote; for {separator!r} use DelimitedInputFormat"
            )
        if self.text.encoding == "utf-8" and mark.decode(errors="ignore").encode() != mark:
            raise JobError(f"the separator {separator!r} is not UTF-8; name the file's encoding with encoding=")
        return mark

    def cut(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        token = os.urandom(16)
        return (TableSplit(**vars(split), token=token) for split in super().cut(whole, split_size))

    def cutter(self, split: FileSplit) -> Cutter | None:
        return RowCutter(split.path, self._options.separator, self._quoting, self.text, self._options.search)

    def reader(self, split: FileSplit, context: Context) -> RecordReader[int, Any]:
        return TableRecordReader(split, context, self._options)


class DelimitedInputFormat(_TableInputFormat):
    """(byte offset, `line.split(separator)`) for each line. The separator is a tab unless given; quotes mean nothing.

    The options are those of CsvInputFormat.
    """

    _quoting, _usual_separator, _usual_limit = False, "\t", MAX_RECORD_SIZE


class CsvInputFormat(_TableInputFormat):
    """(byte offset, list of fields) for each record that Python's `csv.reader` gives.

    With `columns={"DepDelay": int, 3: str}` the record is a tuple of only those fields, converted. Names imply
    `header=True`, which is for each file. The words of `missing` become None: by default "", "NA" and "\\N", in all
    but text columns. A row that does not give the columns is an error, or with `bad_rows="skip"` is counted.
    """

    # The limit is also how far a split may have to look back to know whether it starts inside quotes.
    _quoting, _usual_separator, _usual_limit = True, ",", 16 << 20
