"""The ordinary map and reduce tasks, with what they need first on an executor."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, cast

from engine._core.base.meter import Phase
from engine.plan.budget import Budget
from engine.plan.plan import StagePlan
from engine.runtime.local.map_schedule import delete_pieces
from engine.runtime.spark.messages import Block
from engine.runtime.state import JobState, Kind
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.ranges import Span
from engine.runtime.tasks.reduce_task import ReduceTask
from engine.runtime.tasks.runs import Run, fan_in, write_run
from engine.runtime.tasks.splitting import Pack, Stream, cut_stream
from engine.runtime.tasks.task import TaskContext

Files = list[tuple[Path, Block]]


class MapInput(NamedTuple):
    """Maps some of the job's input, and then the files of pairs that an earlier stage left."""

    name: str
    work: list[Pack | Stream]
    memory: int
    split_size: int | None
    part: int
    piece: int
    files: Files = []  # noqa: RUF012

    @property
    def kind(self) -> Kind:
        return "map"

    def run(self, plan: StagePlan, context: TaskContext) -> list[Run]:
        with closing(self._packs(plan)) as packs:
            task = MapTask(self.name, cast(list[Pack], packs), Budget(self.memory).share, 0, self.part, self.piece)
            return task.run(plan, context)

    def _packs(self, plan: StagePlan) -> Any:
        for item in self.work:
            if isinstance(item, Stream):
                for piece in cut_stream(item, self.split_size, plan.folders.scratch, JobState()):
                    yield [(item.source, piece)]
                    delete_pieces([(item.source, piece)])
            else:
                yield item
        for path, _ in self.files:
            yield from ([(0, split)] for split in plan.sources[0].format.splits([path], self.split_size or 1 << 62))


class ReduceSpan(NamedTuple):
    """Reduces the slices of runs that the shuffle brought, after any merge passes that so many need."""

    name: str
    span: Span
    memory: int
    files: Files = []  # noqa: RUF012

    @property
    def kind(self) -> Kind:
        return "reduce"

    def run(self, plan: StagePlan, context: TaskContext) -> None:
        runs = [Run(os.fsencode(path), block.size, block.largest, self.span.low) for path, block in self.files]
        numbers = count()
        while len(runs) > (width := fan_in(runs, Budget(self.memory))):
            runs = list(self._merge_pass(runs, width, numbers, context))
        context.meter.merged_bytes = 0  # the reduce alone counts as shuffled
        span, slices = self.span, [run.whole for run in runs]
        ReduceTask(self.name, span.partition, span.piece, slices, Budget(self.memory).read_buffers).run(plan, context)

    def _merge_pass(self, runs: list[Run], width: int, numbers: Iterator[int], context: TaskContext) -> Iterator[Run]:
        """Merge neighbours, and stop once no more than `width` runs would be left."""
        excess, at = len(runs) - width, 0
        while excess > 0 and len(group := runs[at : at + min(width, excess + 1)]) > 1:
            yield write_run(group, f"merged-{next(numbers)}", context, Budget(self.memory).merge_buffers, Phase.MERGING)
            context.built_in["MERGES"] += 1
            for run in group:
                run.delete()
            excess, at = excess - len(group) + 1, at + len(group)
        yield from runs[at:]
