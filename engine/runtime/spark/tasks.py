"""The ordinary map and reduce tasks, with what they need first on an executor."""

import os
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from engine.plan.budget import Budget
from engine.plan.plan import StagePlan
from engine.plan.schedule import KeyRange, merge_groups
from engine.plan.splitting import SplitGroup, SplitSequence
from engine.runtime.spark.messages import FileBlock
from engine.runtime.state import JobState, Kind
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.reduce_task import MergeTask, ReduceTask
from engine.runtime.tasks.runs import Run
from engine.runtime.tasks.streams import cut_stream, delete_chunks, split_groups_of
from engine.runtime.tasks.task import TaskContext

Files = list[tuple[Path, FileBlock]]


class MapInput(NamedTuple):
    """Maps some of the job's input, and then the files of pairs that an earlier stage left."""

    name: str
    work: SplitSequence
    budget: Budget
    split_size: int | None
    number: int
    files: Files = []  # noqa: RUF012
    kind: Kind = "map"

    def run(self, plan: StagePlan, context: TaskContext) -> list[Run]:
        with closing(self._split_groups(plan)) as split_groups:
            return MapTask(self.name, split_groups, self.budget.share, number=self.number).run(plan, context)

    def _split_groups(self, plan: StagePlan) -> Any:
        cut = partial(cut_stream, split_size=self.split_size, scratch=plan.folders.scratch, state=JobState())
        for group in split_groups_of(self.work, cut):
            yield group
            delete_chunks(group)
        for number, (path, _) in enumerate(self.files):
            for split in plan.sources[0].format.splits([path], self.split_size or 1 << 62):
                yield SplitGroup([(0, split)], self.number, number, split.start)


class ReduceRange(NamedTuple):
    """Reduces the slices of runs that the shuffle brought, after any merge passes that so many need."""

    name: str
    keys: KeyRange
    budget: Budget
    files: Files = []  # noqa: RUF012
    kind: Kind = "reduce"

    def run(self, plan: StagePlan, context: TaskContext) -> None:
        runs = [Run(os.fsencode(path), block.size, block.largest, self.keys.low) for path, block in self.files]
        names = map("merged-{}".format, count())
        while groups := merge_groups(runs, self.budget, slots=1):
            runs = [self._merged(group, next(names), context) if len(group) > 1 else group[0] for group in groups]
            context.built_in["MERGE_PASSES"] += 1
        context.meter.merged_bytes = 0  # Only what the reduce reads counts as shuffled.
        keys, slices = self.keys, [run.whole for run in runs]
        ReduceTask(self.name, keys.partition, keys.piece, slices, self.budget.read_buffers).run(plan, context)

    def _merged(self, runs: list[Run], name: str, context: TaskContext) -> Run:
        merged = MergeTask(name, runs, self.budget.merge_buffers).run(context.plan, context)
        for run in runs:
            run.delete()
        return merged
