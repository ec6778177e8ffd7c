"""Frees what the reduce has read of the runs, so that the output can take its place."""

from collections.abc import Iterable, Sequence

from engine._core.base.system import drop_start
from engine._core.shuffle.arena import release
from engine.runtime.tasks.runs import Run, RunSlice

_MEMORY_STEP, _FILE_STEP = 2 << 20, 8 << 20
_MIN_IN_FILES = 1 << 30  # Less may never reach the disk, and some systems write it there in order to free it.


class Releaser:
    def __init__(self, runs: Sequence[Run]) -> None:
        frees_files = sum(run.size for run in runs if not run.in_memory) >= _MIN_IN_FILES
        self._freed = {id(run.source): 0 for run in runs if run.in_memory or frees_files}

    def passed(self, slices: Iterable[RunSlice]) -> None:
        """These slices, and all before them, have been reduced for good."""
        for source, _, end, _ in slices:
            in_memory = isinstance(source, memoryview)
            if end - self._freed.get(id(source), end) >= (_MEMORY_STEP if in_memory else _FILE_STEP):
                self._freed[id(source)] = end
                if in_memory:
                    release(source, end)
                else:
                    drop_start(source, end)
