"""The end of a map task: from its pairs, through its combiner, to sorted runs."""

from itertools import pairwise
from typing import Any

from engine._core.base.meter import Meter
from engine._core.shuffle.collector import Collector
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.order import partition_start
from engine._core.shuffle.segments import Segments
from engine._core.shuffle.sort_buffer import SortBuffer, SortedSegments
from engine._core.shuffle.value_order import ValueRanking, ValueSorter
from engine._core.sinks.sink import Sink
from engine.plan.budget import MapShares
from engine.runtime.tasks.compiling import KeyFunctions
from engine.runtime.tasks.runs import Run
from engine.runtime.tasks.spilling import Spiller
from engine.runtime.tasks.steps import reduce
from engine.runtime.tasks.task import TaskContext


class Sorter:
    """A collector, behind the secondary sort if there is one."""

    def __init__(
        self,
        meter: Meter,
        table_memory: int,
        fold: Fold | None,
        buffer: SortBuffer,
        sort_values: object,
        ranking: ValueRanking | None,
    ) -> None:
        self._collector = self._new_collector(meter, table_memory, fold, buffer)
        self.sink: Sink = self._collector
        if sort_values is not False:
            self.sink = ValueSorter(meter, self._collector, None if sort_values is True else sort_values, ranking)

    def _new_collector(self, meter: Meter, table_memory: int, fold: Fold | None, buffer: SortBuffer) -> Any:
        return Collector(meter, table_memory, fold, buffer)

    def finish(self) -> SortBuffer:
        self.sink.flush()
        buffer: SortBuffer = self._collector.finish()
        return buffer

    def discard(self) -> None:
        self._collector.discard()


class _FixedPartitionSorter(Sorter):
    """Takes the pairs of one partition at a time, and keeps them there whatever their keys."""

    def _new_collector(self, meter: Meter, table_memory: int, fold: Fold | None, buffer: SortBuffer) -> Any:
        from engine._core.shuffle.pinning import PinnedCollector

        return PinnedCollector(meter, buffer)

    def move_to(self, partition: int) -> None:
        self.sink.flush()
        self._collector.move_to(partition)


class Collecting:
    """A map task's side of the shuffle. Pairs go into `sink`, and `finish` gives them back as sorted runs."""

    def __init__(self, context: TaskContext, memory: int, keep: int, workers: int) -> None:
        """Up to `keep` bytes of runs may stay in memory."""
        self._context = context
        shuffle, meter = context.plan.shuffle, context.meter
        self._shares = MapShares.of(memory, has_combiner=shuffle.combiner is not None, keeps_runs=keep > 0)
        self._spiller = Spiller(context, self._shares, keep, workers)
        self._uncombined: Sorter | None = None
        self._keys = KeyFunctions(context)
        per_partition = shuffle.combiner is not None and shuffle.combiner.runs_program
        buffer = SortBuffer(meter, self._spiller.first_buffer, self._keys.order(), self._spiller.add)
        self._sorter = (_FixedPartitionSorter if per_partition else Sorter)(
            meter, self._shares.table, shuffle.fold(meter), buffer, shuffle.sort_values, self._keys.ranking
        )
        self.sink = self._sorter.sink
        if per_partition:
            from engine._core.sinks.relay import Relay

            self.sink = self._relay = Relay(meter, self._open_uncombined)
        elif shuffle.combiner is not None:
            self.sink = self._open_uncombined()

    def _open_uncombined(self) -> Sink:
        meter, shuffle = self._context.meter, self._context.plan.shuffle
        buffer = SortBuffer(meter, self._shares.combiner_buffer, self._keys.order(), self._combine)
        self._uncombined = Sorter(
            meter, self._shares.combiner_table, None, buffer, shuffle.sort_values, self._keys.ranking
        )
        return self._uncombined.sink

    def _combine(self, buffer: SortBuffer) -> None:
        plan, meter = self._context.plan, self._context.meter
        if not isinstance(self._sorter, _FixedPartitionSorter):
            self._combine_segments(SortedSegments(meter, buffer), buffer.size)
            return
        partitions = plan.shuffle.partitions
        starts = [buffer.find(partition_start(partition, partitions)) for partition in range(partitions)]
        for partition, (start, end) in enumerate(pairwise([*starts, buffer.count])):
            if start < end:
                self._sorter.move_to(partition)
                self._combine_segments(SortedSegments(meter, buffer, start, end), buffer.size // partitions)

    def _combine_segments(self, segments: Segments, size: int) -> None:
        context, out = self._context, self._sorter.sink
        before, combiner = out.received, context.plan.shuffle.combiner
        assert combiner is not None
        groups = Groups(segments, context.plan.shuffle.order())
        reduce(combiner, groups, out, context, combining=True, size=size)
        context.built_in.update(COMBINE_INPUT_RECORDS=groups.records, COMBINE_OUTPUT_RECORDS=out.received - before)

    def _combine_rest(self) -> None:
        self.sink.flush()
        sorter, self._uncombined = self._uncombined, None
        if sorter is not None and (buffer := sorter.finish()).count:
            self._combine(buffer)

    def end_map(self) -> None:
        """One copy of the mapper is done. An outside program combines each map's pairs apart, as on Hadoop."""
        if isinstance(self._sorter, _FixedPartitionSorter):
            self._combine_rest()
            self._relay.let_go()

    def finish(self) -> list[Run]:
        """The runs in input order."""
        self._combine_rest()
        return self._spiller.finish(self._sorter.finish())

    def close(self) -> None:
        """Free the buffers now, even if a traceback still refers to them."""
        for sorter in (self._uncombined, self._sorter):
            if sorter is not None:
                sorter.discard()
        self._keys.close()
        del self._spiller
