"""The map task."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from itertools import groupby
from typing import Any, NamedTuple

from engine._core.mapping import feed_pairs
from engine._core.sink import Sink
from engine.errors import EngineError, blame
from engine.formats.input import RecordReader
from engine.runtime.collecting import Collecting
from engine.runtime.plan import Plan, Source
from engine.runtime.runs import Run
from engine.runtime.splitting import Pack, weight
from engine.runtime.state import Kind
from engine.runtime.steps import mapping, needs_one_split
from engine.runtime.task import TaskContext


class MapTask(NamedTuple):
    """Maps some packs in a row, into sorted runs or, in a map-only job, into a piece of a part."""

    name: str
    packs: list[Pack]
    memory: int = 0
    keep: int = 0
    """How many bytes of its last run may stay in memory."""
    part: int = 0
    piece: int = 0

    @property
    def kind(self) -> Kind:
        return "map"

    def run(self, plan: Plan, context: TaskContext) -> list[Run]:
        if plan.map_only:
            self._map_into(context.outputs.open_part(self.part, self.piece, "m"), context)
            return []
        with closing(Collecting(context, self.memory)) as collecting:
            self._map_into(collecting.sink, context)
            return collecting.finish(self.keep)

    def _map_into(self, out: Sink, context: TaskContext) -> None:
        reading = _Reading(context)
        context.done = reading.done
        context.gauges["MAP_INPUT_RECORDS"] = lambda: context.meter.records_read
        context.gauges["MAP_OUTPUT_RECORDS"] = lambda: out.received
        for number, pack in enumerate(self.packs):
            if number and not context.host.claim(number):
                break
            for index, entries in groupby(pack, key=lambda entry: entry[0]):
                reading.map_splits(context.plan.sources[index], [split for _, split in entries], out)
        out.flush()


class _Reading:
    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self._finished = 0
        self._reader: object = None

    def done(self) -> float:
        return self._finished + weight(self._context.split) * float(getattr(self._reader, "progress", 0))

    def map_splits(self, source: Source, splits: list[Any], out: Sink) -> None:
        context = self._context
        mapper = source.mapper.fresh()
        batches = [[split] for split in splits] if needs_one_split(mapper) else [splits]
        for number, batch in enumerate(batches):
            context.split = batch[0]
            with mapping(source.mapper.fresh() if number else mapper, out, context) as sink:
                for context.split in batch:
                    self._read(source, sink)

    def _read(self, source: Source, sink: Sink) -> None:
        context, split = self._context, self._context.split
        with ExitStack() as stack:
            try:
                reader: Iterable[tuple[Any, Any]] = source.format.reader(split, context)
                self._reader = reader
                if hasattr(reader, "close"):
                    stack.callback(reader.close)
                if isinstance(reader, RecordReader):
                    reader.feed(sink)
                else:
                    feed_pairs(reader, sink)
                sink.flush()
            except EngineError:
                raise
            except (Exception, SystemExit) as error:
                offset = context.meter.offset
                role = "mapper" if source.format.native else "input format"
                raise context.located(blame(role, error), offset if offset >= 0 else None) from error
        context.meter.offset = -1
        context.end_split()
        self._reader = None
        self._finished += weight(split)
        context.built_in["BYTES_READ"] += getattr(split, "stored_length", getattr(split, "length", 0))
