"""The end of a map task: from its pairs, through its combiner, to sorted runs."""

from collections.abc import Callable

from engine._core.collector import Collector
from engine._core.folds import Fold
from engine._core.groups import Groups
from engine._core.merge import Merger
from engine._core.meter import Meter, Phase
from engine._core.order import Order
from engine._core.sink import Sink
from engine._core.sort_buffer import SortBuffer
from engine._core.value_order import ValueSorter
from engine.runtime.runs import Run, write_run
from engine.runtime.steps import reduce
from engine.runtime.task import TaskContext


class Sorter:
    """A collector, behind the secondary sort if there is one."""

    def __init__(
        self,
        meter: Meter,
        memory: int,
        order: Order,
        sort_values: object,
        fold: Fold | None,
        spill: Callable[[SortBuffer], None],
    ) -> None:
        self._collector = Collector(meter, memory, order, fold, spill)
        self.sink: Sink = self._collector
        if sort_values is not False:
            self.sink = ValueSorter(meter, self._collector, None if sort_values is True else sort_values)

    def finish(self) -> SortBuffer:
        self.sink.flush()
        return self._collector.finish()

    def discard(self) -> None:
        self._collector.discard()


class Collecting:
    def __init__(self, context: TaskContext, memory: int) -> None:
        self._context = context
        self._runs: list[Run] = []
        plan, meter = context.plan, context.meter
        shuffle = plan.shuffle
        if plan.combiner is not None:  # it gets a sorter of its own, and its pairs are sorted again
            memory //= 2
        sorter = Sorter(meter, memory, shuffle.order(), shuffle.sort_values, shuffle.fold(meter), self._spill)
        self._sorters = [sorter]
        if plan.combiner is not None:
            self._sorters.insert(0, Sorter(meter, memory, shuffle.order(), shuffle.sort_values, None, self._combine))
        self.sink = self._sorters[0].sink

    def _spill(self, buffer: SortBuffer) -> None:
        context = self._context
        self._runs.append(write_run([Run.in_memory(buffer)], str(len(self._runs)), context, 0, Phase.SPILLING))
        context.built_in["SPILLS"] += 1

    def _combine(self, buffer: SortBuffer) -> None:
        context, out = self._context, self._sorters[-1].sink
        assert context.plan.combiner is not None
        before = out.received
        groups = Groups(Merger(context.meter, [Run.in_memory(buffer).whole], 0), context.plan.shuffle.order())
        reduce(context.plan.combiner.fresh(), groups, out, context, combining=True)
        context.built_in.update(COMBINE_INPUT_RECORDS=groups.records, COMBINE_OUTPUT_RECORDS=out.received - before)

    def finish(self, keep: int) -> list[Run]:
        """The runs in input order. The last stays in memory if it takes no more than `keep` bytes."""
        if len(self._sorters) > 1 and (buffer := self._sorters[0].finish()).count:
            self._combine(buffer)
        buffer = self._sorters[-1].finish()
        if buffer.count and buffer.footprint <= keep:
            self._runs.append(Run.in_memory(buffer))
        elif buffer.count:
            self._spill(buffer)
        return self._runs

    def close(self) -> None:
        """Free the buffers now, even if a traceback still refers to them."""
        for sorter in self._sorters:
            sorter.discard()
        self._sorters = []
