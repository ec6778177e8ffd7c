"""The end of a map task: from its pairs, through its combiner, to sorted runs."""

from collections.abc import Callable
from typing import Any

from engine._core.collector import Collector
from engine._core.folds import Fold
from engine._core.groups import Groups
from engine._core.merge import Merger
from engine._core.meter import Meter, Phase
from engine._core.order import Order
from engine._core.sink import Sink
from engine._core.sort_buffer import SortBuffer
from engine._core.value_order import ValueSorter
from engine.runtime.ranges import key_ranges
from engine.runtime.runs import Run, Slice, write_run
from engine.runtime.steps import reduce
from engine.runtime.task import TaskContext

Spill = Callable[[SortBuffer], None]


class Sorter:
    """A collector, behind the secondary sort if there is one."""

    def __init__(
        self, meter: Meter, memory: int, order: Order, sort_values: object, fold: Fold | None, spill: Spill
    ) -> None:
        self._collector = self._new_collector(meter, memory, order, fold, spill)
        self.sink: Sink = self._collector
        if sort_values is not False:
            self.sink = ValueSorter(meter, self._collector, None if sort_values is True else sort_values)

    def _new_collector(self, meter: Meter, memory: int, order: Order, fold: Fold | None, spill: Spill) -> Any:
        return Collector(meter, memory, order, fold, spill)

    def finish(self) -> SortBuffer:
        self.sink.flush()
        buffer: SortBuffer = self._collector.finish()
        return buffer

    def discard(self) -> None:
        self._collector.discard()


class _PinnedSorter(Sorter):
    """Takes the pairs of one partition at a time, and keeps them there whatever their keys."""

    def _new_collector(self, meter: Meter, memory: int, order: Order, fold: Fold | None, spill: Spill) -> Any:
        from engine._core.pinning import PinnedCollector

        return PinnedCollector(meter, memory, order, spill)

    def move_to(self, partition: int) -> None:
        self.sink.flush()
        self._collector.move_to(partition)


class Collecting:
    def __init__(self, context: TaskContext, memory: int) -> None:
        self._context = context
        self._runs: list[Run] = []
        plan, meter = context.plan, context.meter
        shuffle = plan.shuffle
        # A combiner gets a sorter of its own, and its pairs are sorted again.
        self._memory = memory if plan.combiner is None else memory // 2
        self._uncombined: Sorter | None = None
        per_partition = plan.combiner is not None and getattr(plan.combiner.fresh(), "per_partition", False)
        self._sorter = (_PinnedSorter if per_partition else Sorter)(
            meter, self._memory, shuffle.order(), shuffle.sort_values, shuffle.fold(meter), self._spill
        )
        self.sink = self._sorter.sink
        if per_partition:
            from engine._core.relay import Relay

            self.sink = self._relay = Relay(meter, self._open_uncombined)
        elif plan.combiner is not None:
            self.sink = self._open_uncombined()

    def _open_uncombined(self) -> Sink:
        meter, shuffle = self._context.meter, self._context.plan.shuffle
        self._uncombined = Sorter(meter, self._memory, shuffle.order(), shuffle.sort_values, None, self._combine)
        return self._uncombined.sink

    def _spill(self, buffer: SortBuffer) -> None:
        context = self._context
        self._runs.append(write_run([Run.in_memory(buffer)], str(len(self._runs)), context, 0, Phase.SPILLING))
        context.built_in["SPILLS"] += 1

    def _combine(self, buffer: SortBuffer) -> None:
        plan, run = self._context.plan, Run.in_memory(buffer)
        assert plan.combiner is not None
        if not isinstance(self._sorter, _PinnedSorter):
            self._combine_slices(plan.combiner.fresh(), [run.whole])
            return
        for keys in key_ranges([run], plan.shuffle, None):
            if keys.slices:
                self._sorter.move_to(keys.partition)
                self._combine_slices(plan.combiner.fresh().as_combiner(), keys.slices)

    def _combine_slices(self, combiner: object, slices: list[Slice]) -> None:
        context, out = self._context, self._sorter.sink
        before = out.received
        groups = Groups(Merger(context.meter, slices, 0), context.plan.shuffle.order())
        reduce(combiner, groups, out, context, combining=True)
        context.built_in.update(COMBINE_INPUT_RECORDS=groups.records, COMBINE_OUTPUT_RECORDS=out.received - before)

    def _combine_rest(self) -> None:
        self.sink.flush()
        sorter, self._uncombined = self._uncombined, None
        if sorter is not None and (buffer := sorter.finish()).count:
            self._combine(buffer)

    def end_map(self) -> None:
        """One copy of the mapper is done. An outside program combines each map's pairs apart, as on Hadoop."""
        if isinstance(self._sorter, _PinnedSorter):
            self._combine_rest()
            self._relay.let_go()

    def finish(self, keep: int) -> list[Run]:
        """The runs in input order. The last stays in memory if it takes no more than `keep` bytes."""
        self._combine_rest()
        buffer = self._sorter.finish()
        if buffer.count and buffer.footprint <= keep:
            self._runs.append(Run.in_memory(buffer))
        elif buffer.count:
            self._spill(buffer)
        return self._runs

    def close(self) -> None:
        """Free the buffers now, even if a traceback still refers to them."""
        for sorter in (self._uncombined, self._sorter):
            if sorter is not None:
                sorter.discard()
        self._runs = []
