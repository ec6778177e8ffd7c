"""Sorted runs, in memory or in scratch files, and the merging of their slices."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from engine._core.merge import Folded, Merger
from engine._core.meter import Meter, Phase
from engine._core.runs import BufferIndex, FileIndex, RunIndex, SegmentWriter
from engine._core.segments import Segments
from engine._core.sort_buffer import SortBuffer
from engine.runtime.machine import open_file_limit
from engine.runtime.scratch import NewFile
from engine.runtime.stage import Shuffle
from engine.runtime.task import TaskContext

Slice = tuple[Any, int, int]
"""Some of a run: its source, and a start and an end there (see `_core/segments.pxd`)."""

LEAST_READ_SIZE = 32 << 10
_MOST_READ_SIZE = 256 << 10
_MOST_FAN_IN = 256


class Run(NamedTuple):
    source: SortBuffer | bytes
    """In memory, or the path of its file."""
    size: int
    largest: int
    """The size of its largest segment, which a reader has to hold."""

    @classmethod
    def in_memory(cls, buffer: SortBuffer) -> "Run":
        return cls(buffer, buffer.size, buffer.largest)

    @property
    def whole(self) -> Slice:
        return self.source, 0, self.source.count if isinstance(self.source, SortBuffer) else self.size

    def index(self) -> RunIndex:  # type: ignore[override]
        return BufferIndex(self.source) if isinstance(self.source, SortBuffer) else FileIndex(self.source, self.size)

    def delete(self) -> None:
        if isinstance(self.source, bytes):
            os.unlink(self.source)


def fan_in(runs: Sequence[Run], memory: int, workers: int = 1) -> int:
    """How many of the runs each of a process's `workers` can read at once, with a budget of `memory` each."""
    each = max([LEAST_READ_SIZE, *(run.largest for run in runs)])
    descriptors = (open_file_limit() - 32) // workers - 8
    return max(2, min(_MOST_FAN_IN, memory // 4 // each, descriptors))


@contextmanager
def merged(slices: Sequence[Slice], shuffle: Shuffle, meter: Meter, memory: int, final: bool) -> Iterator[Segments]:
    """The slices' segments in order, and folded if the stage has a fold: to its results if `final`."""
    read_size = max(1024, min(_MOST_READ_SIZE, memory // max(1, len(slices))))
    with closing(Merger(meter, slices, read_size)) as merger:
        fold = shuffle.fold(meter)
        yield merger if fold is None else Folded(meter, merger, shuffle.order(), fold, final)


def write_run(runs: Sequence[Run], name: str, context: TaskContext, memory: int, phase: Phase) -> Run:
    """Merge runs into a new scratch file."""
    plan, meter = context.plan, context.meter
    outer = meter.enter(phase)
    with (
        NewFile(plan.folders.scratch, f"{context.folder}.runs/{name}", "scratch data") as file,
        merged([run.whole for run in runs], plan.shuffle, meter, memory, final=False) as segments,
    ):
        writer = SegmentWriter(meter, file.write)
        writer.copy(segments, sum(run.size for run in runs))
        writer.close()
        writer.write_index()
    meter.enter(outer)
    context.built_in["SPILLED_RECORDS"] += writer.segments
    return Run(os.fsencode(file.path), writer.size, writer.largest)
