"""The map task."""

from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple

from engine._core.base.meter import Phase
from engine._core.sinks.sink import Sink
from engine.errors import EngineError, blame
from engine.formats.file_input import FileInputFormat
from engine.plan.describe import feed_records
from engine.plan.plan import InputSource, StagePlan
from engine.plan.splitting import SplitGroup, weight
from engine.runtime.state import Kind
from engine.runtime.tasks.collecting import Collecting
from engine.runtime.tasks.runs import Run
from engine.runtime.tasks.seeds import seeded
from engine.runtime.tasks.steps import mapping
from engine.runtime.tasks.task import TaskContext


class MapTask(NamedTuple):
    """Maps some split groups in a row, into sorted runs or, in a map-only job, into a piece of a part."""

    name: str
    split_groups: Iterable[SplitGroup]
    memory: int = 0
    keep: int = 0
    """How many bytes of its runs may stay in memory."""
    number: int = 0
    """Map-only tasks are numbered in input order. This numbers the task's part, or its piece of the one part."""
    workers: int = 1
    kind: Kind = "map"

    def run(self, plan: StagePlan, context: TaskContext) -> list[Run]:
        if plan.map_only:
            part, piece = (self.number, 0) if plan.has_part_per_task else (0, self.number)
            self._map_into(context.outputs.open_part(part, piece, "m"), context, lambda: None)
            return []
        with closing(Collecting(context, self.memory, self.keep, self.workers)) as collecting:
            self._map_into(collecting.sink, context, collecting.end_map)
            return collecting.finish()

    def _map_into(self, out: Sink, context: TaskContext, end_map: Callable[[], None]) -> None:
        reading = _Reading(context, end_map)
        context.done = reading.done
        context.gauges["MAP_INPUT_RECORDS"] = lambda: context.meter.records_read
        context.gauges["MAP_OUTPUT_RECORDS"] = lambda: out.received
        for number, group in enumerate(self.split_groups):
            if number and not context.host.take_split_group(number):
                break
            with seeded({} if context.plan.native_map else context.plan.seeds, ("map", group.place)):
                for index, entries in groupby(group, key=lambda entry: entry[0]):
                    reading.map_splits(context.plan.sources[index], [split for _, split in entries], out)
        out.flush()


class _Reading:
    """Reads a task's splits into its mappers, and knows how far it has come."""

    def __init__(self, context: TaskContext, end_map: Callable[[], None]) -> None:
        self._context, self._end_map = context, end_map
        self._finished = 0
        self._reader: object = None

    def done(self) -> float:
        return self._finished + weight(self._context.split) * float(getattr(self._reader, "progress", 0))

    def map_splits(self, source: InputSource, splits: list[Any], out: Sink) -> None:
        """Map the splits with one copy of the mappers, or with a copy for each if they could tell."""
        context = self._context
        for own_splits in [[split] for split in splits] if source.mapper.per_split else [splits]:
            context.split = own_splits[0]
            with mapping(source.mapper, out, context) as sink:
                done = 0
                while done < len(own_splits):
                    context.split = own_splits[done]
                    done += self._read(source, own_splits, done, sink)
            self._end_map()

    def _read(self, source: InputSource, splits: list[Any], first: int, sink: Sink) -> int:
        """Read one split or more, from `first` on, and return how many."""
        context, format = self._context, source.format

        def begin(index: int) -> None:
            context.end_split()
            context.split = split = splits[first + index]
            context.reading(split)

        try:
            count = 0
            if first + 1 < len(splits) and isinstance(format, FileInputFormat):
                count = format.feed_many(splits, first, sink, context, begin)
            if not count:
                self._feed(format.reader(context.split, context), sink)
            sink.flush()
        except EngineError:
            raise
        except (Exception, SystemExit) as error:
            offset = context.meter.offset
            was_reading = context.meter.enter(Phase.READING) == Phase.READING
            role = "input format" if was_reading and not source.reader.native else "mapper"
            raise context.located(blame(role, error), offset if offset >= 0 else None) from error
        context.meter.offset = -1
        context.end_split()
        self._reader = None
        read = splits[first : first + (count or 1)]
        self._finished += sum(map(weight, read))
        context.built_in["BYTES_READ"] += sum(getattr(s, "stored_length", getattr(s, "length", 0)) for s in read)
        return len(read)

    def _feed(self, reader: Iterable[tuple[Any, Any]], sink: Sink) -> None:
        self._reader = reader
        try:
            feed_records(reader, sink)
        finally:
            if hasattr(reader, "close"):
                reader.close()
