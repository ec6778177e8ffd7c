"""The reader of delimited and CSV files."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple
from weakref import WeakKeyDictionary

from engine._core.scan.rows import RowScanner
from engine._core.sinks.sink import Sink
from engine.context import TASK_GROUP, Context
from engine.errors import InputError
from engine.formats.file_split import FileSplit, StreamChunk
from engine.formats.input import RecordReader
from engine.formats.tables._records import ListRecords, TupleRecords
from engine.formats.tables._row_sieve import RowSieve
from engine.formats.tables.columns import ColumnSource, Label, ValueRules, WantedColumn
from engine.formats.tables.dialect import Dialect
from engine.formats.tables.head import SAMPLE_BYTES
from engine.formats.tables.header import Header, index_of
from engine.formats.tables.rows import BadRows, RowRules, quote_advice
from engine.formats.tables.search import HeaderSearch
from engine.formats.tables.splits import ChunkNote, TableSplit, first_line_end, is_in_quotes
from engine.formats.text.lines import ENDLESS, TextOptions
from engine.storage.encodings import undecodable

COUNTER_GROUP = "Table"


class TableOptions(NamedTuple):
    plain: Header
    """The header that holds for every file if there is no `search`."""
    search: HeaderSearch | None
    text: TextOptions
    columns: Sequence[WantedColumn]
    skips_bad_rows: bool
    footer: int | None

    @property
    def takes_any_lines(self) -> bool:
        """Whether each line is a row, wherever in the file it stands."""
        return self.search is None and not self.plain.dialect.spans_lines


class Layout(NamedTuple):
    """What the records of the split that a task is reading are made of."""

    split: FileSplit
    labels: Sequence[Label]
    """The labels in `columns=`, or else the header's names."""
    columns: Sequence[WantedColumn]


_layouts: WeakKeyDictionary[Context, Layout] = WeakKeyDictionary()


def layout_of(context: Context) -> Layout | None:
    """Return the layout of the table that a task is reading, or None. Mappers that know columns by name use it."""
    layout = _layouts.get(context)
    return layout if layout is not None and layout.split is context.split else None


class _Faults(NamedTuple):
    """Takes a RowScanner's bad rows. If the reader itself did, its buffers would wait for a garbage collection."""

    bad_rows: BadRows
    context: Context
    dialect: Dialect
    text: TextOptions

    def too_long(self, offset: int, start: bytes) -> None:
        cause = "look for an unclosed quote" if self.dialect.quote else "check the file"
        error = InputError(
            f"a record is longer than {self.text.max_record_size:,} bytes; "
            f"{cause}, or give the format a larger max_record_size=",
            record=start,
        )
        if self.dialect.spans_lines:  # This is never skipped, since the start of the next record is not known.
            raise self.bad_rows.located(error, offset, start)
        self.context.bad_record(error, offset)

    def unclosed(self, offset: int, start: bytes) -> None:
        what = "the file ends in an escape; remove it"
        if self.dialect.quote and self.dialect.quote in start:
            what = f"a quote in this record is never closed; {quote_advice(start, self.dialect)}"
        raise self.bad_rows.located(InputError(what), offset, start)

    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None:
        self.context.bad_record(undecodable(error, self.text.encoding or "", self.bad_rows.split.path, row), offset)


class _Replayed(io.RawIOBase):
    """The bytes that were read from a stream, and then the rest of it."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto(buffer)  # type: ignore[attr-defined]


def _first_bytes(split: FileSplit, known: bytes) -> bytes:
    """Return the sample for RowRules. It is empty for a pipe whose start was not kept."""
    if known or split.file_size is None:
        return known
    with split.open() as stream:
        return stream.read(SAMPLE_BYTES + 1)


class TableRecordReader(RecordReader[int, Any]):
    def __init__(self, split: FileSplit, context: Context, options: TableOptions) -> None:
        self.split, self._context, self._options = split, context, options
        self._bad_rows = BadRows(split, context, options.skips_bad_rows)
        context.reading(split)
        self._stream, self._stored = split.open_metered()
        try:
            header, sample, stream = self._header()
            indexes = self._indexes(header)
            labelled = [(column.label, index) for column, index in zip(options.columns, indexes, strict=True)]
            rules = RowRules(
                header,
                labelled,
                missing={word for column in options.columns for word in column.missing},
                drops_bom=options.text.drops_bom,
                doubts_quotes=options.search is not None and not options.search.quote_is_given,
                bad_rows=self._bad_rows,
                sample=partial(_first_bytes, split, sample),
            )
            self._sieve = RowSieve(context.meter, rules.shape, ord(header.dialect.quote or b"\0"), rules.keeps)
            self._rows = self._scanner(header, stream)
            self._records = self._records_of(header, indexes)
        except BaseException:
            self._stream.close()
            raise
        _layouts[context] = Layout(split, [column.label for column in options.columns] or header.names, options.columns)

    def _header(self) -> tuple[Header, bytes, BinaryIO]:
        """Return the header, the file's first bytes if they are at hand, and the stream to scan.

        For a file's first split, that stream is at the header's `start`.
        """
        split, search, stream = self.split, self._options.search, self._stream
        note: ChunkNote | None = split.note if isinstance(split, StreamChunk) else None
        if note is not None and note.header is not None:
            stream.read(0 if split.start else note.header.start)
            return note.header, note.sample, stream
        if search is None:
            return self._options.plain, b"", stream
        if split.start or self._stored.open_file is not None:
            with split.open() as another:
                header, head = search.read(another.read, split.path)
            stream.seek(0 if split.start else header.start)
            return header, head, stream
        # A pipe cannot be opened again, and for a small file that would be much of the work.
        header, head = search.read(stream.read, split.path)
        return header, head, _Replayed(head[header.start :], stream)  # type: ignore[return-value]

    def _scanner(self, header: Header, stream: BinaryIO) -> RowScanner:
        split, options = self.split, self._options
        # A split has the rows that start after its first line end. Unless it is the file's first, that line end is
        # found, and the bytes before it show whether it lies inside quotes. The scanner starts there in that state.
        position, inside, after = max(split.start, header.start), False, header.offset
        until = ENDLESS if split.whole else split.start + split.length
        if position > until:
            stream, position = io.BytesIO(), until
        elif 0 < split.start < header.start:
            stream.seek(position)
        elif split.start and not split.whole:
            line_end = first_line_end(stream, split, header)
            if line_end is None:
                stream = io.BytesIO()
            else:
                inside = is_in_quotes(stream, split, line_end, header, options.text)
                position = stream.seek(line_end)
                after = max(after, position)
        ends_with_file = not isinstance(split, StreamChunk) or split.note is None or split.note.is_last
        return RowScanner(
            self._context.meter,
            stream,
            header.dialect,
            options.text,
            _Faults(self._bad_rows, self._context, header.dialect, options.text),
            position=position,
            inside=inside,
            after=after,
            until=until,
            sieve=self._sieve,
            footer=(options.footer or 0) if ends_with_file else 0,
            finds_closing=ends_with_file and options.footer is None and bool(options.columns or header.names),
        )

    def _indexes(self, header: Header) -> list[int]:
        """Return the wanted columns' indexes. A file that lacks its header has no rows but blank ones."""
        labels = [column.label for column in self._options.columns]
        try:
            return [
                label if isinstance(label, int) else index_of(label, header.names) if header.names else 0
                for label in labels
            ]
        except InputError as error:
            error.path = self.split.path
            raise

    def _records_of(self, header: Header, indexes: Sequence[int]) -> ListRecords:
        options = self._options
        if not options.columns:
            return ListRecords(self._rows, bool(header.dialect.quote))
        spaced, foreign = header.spaced, header.dialect.separator == b";" != options.plain.dialect.separator
        sources = [
            ColumnSource(
                field, c.kind, c.missing, c.missing_may_parse, spaced and field > 0, foreign and c.reads_points
            )
            for field, c in zip(indexes, options.columns, strict=True)
        ]
        return TupleRecords(self._rows, sources, ValueRules(options.columns, sources, self._bad_rows))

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
        skipped = self._bad_rows.skipped
        for kind, count in [*skipped.items(), *self._bad_rows.left_out.items(), ("empty rows", self._sieve.empty_rows)]:
            if count:
                self._context.tally(COUNTER_GROUP, kind, count)
        if skipped:
            self._context.tally(TASK_GROUP, "MAP_SKIPPED_RECORDS", skipped.total())

    @property  # type: ignore[misc]
    def progress(self) -> float:
        done = self._stored.position if self.split.is_stream else self._rows.position - self.split.start
        return self.split.share_of(done)

    def close(self) -> None:
        self._stream.close()
