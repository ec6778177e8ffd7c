"""Mappers that take many records at a time."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from engine._core.arrays.batches import Batcher, Memory
from engine._core.calls.mapping import emit
from engine._core.sinks.sink import CallingSink, Sink
from engine.context import Context
from engine.errors import EngineError, JobError, TaskError, blame
from engine.formats.file_split import FileSplit
from engine.mapper import SinkMapper
from engine.traits import RunsAs, Traits


class Batch(Sequence[Any]):
    """Some records in a row, all of one split: a sequence of their values, such as lines. It may be kept."""

    def __init__(self, keys: Sequence[Any], values: Sequence[Any]) -> None:
        self.keys: Any = keys
        """The records' keys: for text and tables, their byte offsets."""
        self._values = values

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            raise TypeError(
                f"this batch has no column {index!r}: it has columns only if it comes straight from "
                "a CsvInputFormat or DelimitedInputFormat with columns="
            )
        return self._values[index]


class TableBatch(Batch):
    """Rows of `columns=`. It is indexed by a column's name or index there, and iterates over the rows as tuples."""

    def __init__(self, keys: Any, columns: dict[Any, Callable[[], Any]]) -> None:
        self.keys = keys
        self._columns = columns

    def __iter__(self) -> Iterator[Any]:
        yield from zip(*(column().tolist() for column in self._columns.values()), strict=True)

    def __reversed__(self) -> Iterator[Any]:
        yield from reversed(list(self))

    def __getitem__(self, label: Any) -> Any:
        """A masked array, or for str and bytes a TextColumn."""
        if not isinstance(label, str | int) or label not in self._columns:
            raise KeyError(f"columns= has no column {label!r}; it has {', '.join(map(repr, self._columns))}")
        return self._columns[label]()


class BatchMapper(SinkMapper[Any, Any, Any, Any]):
    """Turns each batch of records into any number of pairs. Subclass it and define `map_batch`.

    A batch has at most `batch_size` records; set that attribute to change it. With an input format that has `columns=`,
    `batch[name]` is a column as a NumPy array.

        class Delays(BatchMapper):
            def map_batch(self, batch, context):
                yield batch["origin"], batch["delay"]
    """

    __mrengine_traits__ = Traits(RunsAs.PYTHON, "called for each batch", per_split=True, finishes_each_record=False)
    batch_size = 32768
    """The most records in a batch. One also ends with its split, and at about 8 MB."""

    @abstractmethod
    def map_batch(self, batch: Batch, context: Context) -> Iterable[tuple[Any, Any]] | None:
        """Yield (keys, values). Each is an array, a list, a scalar or a tuple of these.

        That stands for a pair for each row of the arrays, with scalars repeated and masked entries as None.
        """

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        if not isinstance(self.batch_size, int) or not 0 < self.batch_size < 1 << 31:
            raise JobError(f"batch_size must be a number of records above zero, not {self.batch_size!r}")
        calls = _Calls(self, out, context)
        return Batcher(context.meter, self.batch_size, calls.on_pairs, calls.on_columns)


class _Calls:
    def __init__(self, mapper: BatchMapper, out: Sink, context: Context) -> None:
        from engine._core.calls.batch_yields import put_yield

        self._mapper, self._out, self._context = mapper, out, context
        self._yields = CallingSink(context.meter, partial(put_yield, out=out))

    def on_pairs(self, keys: list[Any], values: list[Any], offset: int) -> None:
        self._map(Batch(keys, values), offset)

    def on_columns(self, offsets: Memory, columns: list[tuple[Memory, Memory, Memory, dict[int, Any] | None]]) -> None:
        from engine._core.arrays.gathering import offsets_array, table_column
        from engine.formats.tables.reader import layout_of

        layout = layout_of(self._context)
        assert layout is not None
        makers: dict[Any, Callable[[], Any]] = {
            wanted.label: cache(partial(table_column, wanted.kind, *parts))
            for wanted, parts in zip(layout.columns, columns, strict=True)
        }
        keys = offsets_array(offsets)
        self._map(TableBatch(keys, makers), int(keys[0]))

    def _map(self, batch: Batch, offset: int) -> None:
        self._context.meter.ticks += 1
        try:
            emit(self._mapper.map_batch(batch, self._context), self._yields)
            self._out.flush()
        except (Exception, SystemExit) as error:
            blamed = blame("mapper", error)
            if blamed is error and (blamed.path is not None or isinstance(blamed, TaskError)):
                raise
            raise self._located(blamed, len(batch), offset)  # noqa: B904

    def _located(self, error: EngineError, count: int, offset: int) -> EngineError:
        split = self._context.split
        error.path = getattr(split, "path", None)
        if offset >= 0 and isinstance(split, FileSplit):
            with suppress(EngineError):
                error.line = next(split.lines_at([offset]))
        starts = " that starts on this line" if error.line is not None else ""
        error.details = f"  in a batch of {count:,} record{'s' * (count != 1)}{starts}\n{error.details}"
        return error
