"""The reader of delimited and CSV files."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from engine._core.rows import RowScanner
from engine._core.sink import Sink
from engine._core.table_records import ListRecords, TupleRecords
from engine.context import TASK_GROUP, Context
from engine.errors import InputError
from engine.formats.encodings import undecodable
from engine.formats.file_split import FileSplit, Piece
from engine.formats.input import RecordReader
from engine.formats.lines import TextOptions
from engine.formats.table_columns import Label, RowRules, Source, Wanted
from engine.formats.table_header import Header, HeaderSearch, place_of
from engine.formats.table_splits import TableSplit, first_line_end, is_in_quotes

COUNTER_GROUP = "Table"
_ENDLESS = (1 << 63) - 1
_ANY_WIDTH = (1 << 32) - 1


class TableOptions(NamedTuple):
    separator: bytes
    quoting: bool
    text: TextOptions
    search: HeaderSearch | None
    columns: Sequence[Wanted]
    skips_bad_rows: bool


class Layout(NamedTuple):
    """What the records of the split that a task is reading are made of."""

    split: FileSplit
    labels: Sequence[Label]
    """Those of `columns=`, or else the header's names."""
    columns: Sequence[Wanted]


_layouts: WeakKeyDictionary[Context, Layout] = WeakKeyDictionary()


def layout_of(context: Context) -> Layout | None:
    """For mappers that know columns by name. None unless the task is reading a table."""
    layout = _layouts.get(context)
    return layout if layout is not None and layout.split is context.split else None


class _Faults(NamedTuple):
    """What a RowScanner calls for a bad row. Were that its reader, its buffers would wait for a garbage collection."""

    split: FileSplit
    context: Context
    options: TableOptions

    def too_long(self, offset: int, start: bytes) -> None:
        cause = "look for an unclosed quote" if self.options.quoting else "check the file"
        error = InputError(
            f"a record is longer than {self.options.text.max_record_size:,} bytes; "
            f"{cause}, or give the format a larger max_record_size=",
            record=start,
        )
        if self.options.quoting:  # never skipped: where the next record starts is not known
            raise self._located(error, offset)
        self.context.bad_record(error, offset)

    def unclosed(self, offset: int, start: bytes) -> None:
        advice = "close it, or read a file whose quotes mean nothing with DelimitedInputFormat"
        raise self._located(InputError(f"a quote in this record is never closed; {advice}", record=start), offset)

    def _located(self, error: InputError, offset: int) -> InputError:
        error.path, error.line = self.split.path, next(self.split.lines_at([offset]))
        return error

    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None:
        failure = undecodable(error, self.options.text.encoding or "")
        failure.path, failure.record = self.split.path, row[:1000]
        self.context.bad_record(failure, offset)


class TableRecordReader(RecordReader[int, Any]):
    def __init__(self, split: FileSplit, context: Context, options: TableOptions) -> None:
        self.split, self._context, self._options = split, context, options
        self._rules: RowRules | None = None
        context.reading(split)
        self._stream, self._stored = split.open_metered()
        try:
            header = self._header()
            self._rows = self._scanner(header)
            self._records = self._records_of(header)
        except BaseException:
            self._stream.close()
            raise
        _layouts[context] = Layout(split, [column.label for column in options.columns] or header.names, options.columns)

    def _header(self) -> Header:
        split, search = self.split, self._options.search
        if search is None:
            return Header(self._options.separator, (), -1)
        header: Header | None = None
        if isinstance(split, Piece):
            header = split.note
        elif not split.start:  # for a small file, opening it again would be much of the work
            header = search.find(self._stream.peek(1)[:1024], False, split.path)  # type: ignore[attr-defined]
        if header is not None:
            return header
        with split.open() as stream:
            return search.read(stream.read, split.path)

    def _scanner(self, header: Header) -> RowScanner:
        split, options, stream = self.split, self._options, self._stream
        position, inside, after = split.start, False, header.offset
        until = _ENDLESS if split.whole else split.start + split.length
        if split.start and not split.whole:
            line_end = first_line_end(stream, split)
            if line_end is None:
                stream = io.BytesIO()
            else:
                inside = options.quoting and is_in_quotes(stream, split, line_end, header.separator, options.text)
                position = stream.seek(line_end)
                after = max(after, position)
        meter, text, faults = self._context.meter, options.text, _Faults(split, self._context, options)
        return RowScanner(
            meter, stream, header.separator, options.quoting, text, faults, position, inside, after, until
        )

    def _records_of(self, header: Header) -> ListRecords:
        options = self._options
        if not options.columns:
            return ListRecords(self._rows, options.quoting)
        labels = [column.label for column in options.columns]
        try:
            # A file that should have a header and has none has no rows but blank ones.
            fields = [
                label if isinstance(label, int) else place_of(label, header.names) if header.names else 0
                for label in labels
            ]
        except InputError as error:
            error.path = self.split.path
            raise
        by_name = any(isinstance(label, str) for label in labels)
        spaced = by_name and all(name.startswith(" ") for name in header.names[1:] if name)
        foreign = header.separator == b";" != options.separator
        sources = [
            Source(field, c.kind, c.missing, c.missing_may_parse, spaced and field > 0, foreign and c.reads_points)
            for field, c in zip(fields, options.columns, strict=True)
        ]
        self._rules = RowRules(options.columns, sources, len(header.names), options.skips_bad_rows, self._context)
        return TupleRecords(
            self._rows,
            sources,
            len(header.names) if by_name else _ANY_WIDTH,
            by_name and len(header.names) != 1,
            self._rules,
        )

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        yield from self._records
        self._finish()

    def feed(self, sink: Sink) -> None:
        self._records.feed(sink)
        self._finish()

    def _finish(self) -> None:
        split, position = self.split, self._rows.position
        if isinstance(split, TableSplit) and position > split.start + split.length:
            split.note_row_start(position)
        if self._rules is not None and isinstance(self._records, TupleRecords):
            for kind, count in {**self._rules.skipped, "empty rows": self._records.empty_rows}.items():
                if count:
                    self._context.tally(COUNTER_GROUP, kind, count)
            if self._rules.skipped:
                self._context.tally(TASK_GROUP, "MAP_SKIPPED_RECORDS", self._rules.skipped.total())

    @property  # type: ignore[misc]
    def progress(self) -> float:
        done = self._stored.position if self.split.is_stream else self._rows.position - self.split.start
        return min(1.0, max(0.0, done / max(1, self.split.length)))

    def close(self) -> None:
        self._stream.close()
