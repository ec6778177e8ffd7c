"""The tasks that read runs: a merge pass, and the reduce."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from engine._core.base.meter import Meter, Phase
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.merge import Folded, Merger
from engine._core.shuffle.runs import pipe_segments
from engine._core.shuffle.segments import Segments
from engine.plan.plan import StagePlan
from engine.process.forks import private_pipe
from engine.runtime.state import Kind
from engine.runtime.tasks.runs import Run, RunSlice, merged, write_run
from engine.runtime.tasks.seeds import seeded
from engine.runtime.tasks.steps import reduce
from engine.runtime.tasks.task import TaskContext

_PIPE_SIZE = 1 << 20


class MergeTask(NamedTuple):
    """Makes one run of neighbouring runs."""

    name: str
    runs: list[Run]
    memory: int
    kind: Kind = "merge"

    def run(self, plan: StagePlan, context: TaskContext) -> Run:
        context.built_in["MERGES"] += 1
        return write_run(self.runs, self.name, context, self.memory, Phase.MERGING)


class ReduceTask(NamedTuple):
    """Reduces a range of keys into a piece of its partition's part."""

    name: str
    partition: int
    piece: int
    slices: list[RunSlice]
    """The slices are in input order."""
    memory: int
    merge_ahead: bool = False
    """Whether another core is free to merge while this one reduces."""
    kind: Kind = "reduce"

    def run(self, plan: StagePlan, context: TaskContext) -> None:
        context.partition = self.partition
        context.meter.enter(Phase.MERGING)
        shuffle = plan.shuffle
        out = context.outputs.open_part(self.partition, self.piece, "r")
        meter = Meter() if self.merge_ahead else context.meter
        context.done = lambda: meter.merged_bytes
        with (
            merged(self.slices, shuffle, meter, self.memory, final=True) as source,
            _ahead(source, context.meter, self.merge_ahead) as segments,
            seeded({} if plan.native_reduce else plan.seeds, ("reduce", self.partition, self.piece)),
        ):
            groups = Groups(_refilled(segments) if plan.jit.refills else segments, shuffle.order(), shuffle.distinct)
            gauges = context.gauges
            gauges["REDUCE_INPUT_GROUPS"] = lambda: groups.groups
            gauges["REDUCE_INPUT_RECORDS"] = lambda: groups.records
            gauges["REDUCE_OUTPUT_RECORDS"] = lambda: out.received
            if isinstance(source, Folded):
                gauges["COMBINE_INPUT_RECORDS" if shuffle.folds_as_combiner else "REDUCE_INPUT_RECORDS"] = lambda: (
                    source.folded
                )
                if shuffle.folds_as_combiner:
                    gauges["COMBINE_OUTPUT_RECORDS"] = lambda: groups.records
            reduce(plan.reducer, groups, out, context, size=sum(end - start for _, start, end, _ in self.slices))
            context.largest_group = groups.largest()
        context.built_in["REDUCE_SHUFFLE_BYTES"] += meter.merged_bytes


def _refilled(folded: Segments) -> Segments:
    from engine.jit.analysis._folds import Refilled

    return Refilled(folded.meter, folded)


@contextmanager
def _ahead(source: Segments, meter: Meter, wanted: bool) -> Iterator[Segments]:
    """The same segments, read by a thread of their own and passed through a pipe."""
    if not wanted:
        yield source
        return
    failures: list[BaseException] = []
    read_end, write_end = private_pipe()
    if hasattr(fcntl, "F_SETPIPE_SZ"):
        with suppress(OSError):
            fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)

    def merge() -> None:
        try:
            pipe_segments(source, write_end)
        except BaseException as error:
            failures.append(error)
        finally:
            os.close(write_end)

    thread = threading.Thread(target=merge, daemon=True)
    thread.start()
    try:
        with closing(Merger(meter, [(read_end, 0, 0, b"")], _PIPE_SIZE // 4)) as piped:
            yield piped
    finally:
        source.meter.stopped = True
        while os.read(read_end, _PIPE_SIZE):  # The thread must not be left waiting to write.
            pass
        os.close(read_end)
        thread.join()
        # A failed merge looks like an early end to the reducer, so its error comes before any other.
        if failures and isinstance(failures[0], Exception):
            raise failures[0]
