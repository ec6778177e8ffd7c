"""Sorted runs, in memory or in scratch files, and the merging of their slices."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from engine._core.base.meter import Meter, Phase
from engine._core.shuffle.merge import Folded, Merger
from engine._core.shuffle.run_index import RunIndex
from engine._core.shuffle.runs import SegmentWriter
from engine._core.shuffle.segments import Segments
from engine.plan.shuffle import Shuffle
from engine.runtime.tasks.task import TaskContext
from engine.storage.scratch import NewFile

RunSlice = tuple[Any, int, int, bytes]
"""Some of a run: its source, a start and an end there, and the bound that it starts at (see `segments.pxd`)."""

_MAX_READ_SIZE = 256 << 10


class Run(NamedTuple):
    source: memoryview | bytes
    """This is the run's bytes in an arena, or the path of its file."""
    size: int
    largest: int
    """The size of its largest segment, which a reader has to hold."""
    low: bytes = b""
    """A run that was cut from another starts at this bound."""

    @property
    def in_memory(self) -> bool:
        return isinstance(self.source, memoryview)

    @property
    def whole(self) -> RunSlice:
        return self.source, 0, self.size, self.low

    def index(self) -> RunIndex:  # type: ignore[override]
        return RunIndex(self.source, self.size)

    def delete(self) -> None:
        if isinstance(self.source, bytes):
            os.unlink(self.source)


def folded(segments: Segments, shuffle: Shuffle, final: bool) -> Segments:
    """Apply the stage's fold, if it has one. That gives results if `final`, and otherwise partials."""
    fold = shuffle.fold(segments.meter)
    return segments if fold is None else Folded(segments.meter, segments, shuffle.order(), fold, final)


@contextmanager
def merged(slices: Sequence[RunSlice], shuffle: Shuffle, meter: Meter, memory: int, final: bool) -> Iterator[Segments]:
    """The slices' segments in order, and `folded`."""
    read_size = max(1024, min(_MAX_READ_SIZE, memory // max(1, len(slices))))
    with closing(Merger(meter, slices, read_size)) as merger:
        yield folded(merger, shuffle, final)


def file_run(segments: Segments, expected_size: int, name: str, context: TaskContext, phase: Phase) -> Run:
    """Write segments to a new scratch file."""
    outer = context.meter.enter(phase)
    with NewFile(context.plan.folders.scratch, f"{context.folder}.runs/{name}", "scratch data") as file:
        writer = SegmentWriter(context.meter, file.write)
        writer.write_run(segments, expected_size)
    context.meter.enter(outer)
    context.built_in["SPILLED_RECORDS"] += writer.segments
    return Run(os.fsencode(file.path), writer.size, writer.largest)


def write_run(runs: Sequence[Run], name: str, context: TaskContext, memory: int, phase: Phase) -> Run:
    """Merge runs into a new scratch file."""
    with merged([run.whole for run in runs], context.plan.shuffle, context.meter, memory, final=False) as segments:
        return file_run(segments, sum(run.size for run in runs), name, context, phase)
