"""Turns a map task's sorted buffers into runs: in memory while there is room, and then in scratch files."""

from engine._core.base.meter import Phase
from engine._core.shuffle.arena import Arena, ArenaFull
from engine._core.shuffle.runs import SegmentWriter
from engine._core.shuffle.segments import Segments
from engine._core.shuffle.sort_buffer import SortBuffer, SortedSegments
from engine.plan.budget import MapShares
from engine.runtime.tasks.runs import Run, file_run, folded, write_run
from engine.runtime.tasks.task import TaskContext

_FIRST_BUFFER = 8 << 20  # A buffer of this size is sorted and read within the processor's caches.
_RUNS_OF_A_SIZE = 64  # Buffers double after this many runs of all workers, so a large job has few runs too.


class Spiller:
    """Keeps a map task's runs, in input order.

    1. Each sorted buffer is folded, and written as a run into the arena.
    2. When the arena is full, its runs are merged into one scratch file, and it is used again.
    3. At the end, the arena's runs stay in memory if they are few enough, and are otherwise spilled too.
    """

    def __init__(self, context: TaskContext, shares: MapShares, keep: int, workers: int) -> None:
        """Up to `keep` bytes of runs may outlast the task."""
        self._context, self._keep = context, keep
        self._max_buffer = shares.sort_buffer
        self.first_buffer = min(_FIRST_BUFFER, self._max_buffer)
        self._doubling = max(2, _RUNS_OF_A_SIZE // workers)
        self._arena = Arena(shares.arena)
        self._held: list[Run] = []
        self._spilled: list[Run] = []

    def add(self, buffer: SortBuffer) -> None:
        """Take the segments of a sorted buffer, which will be filled again."""
        if buffer.size > self._max_buffer:  # It has a huge record, and there is no room for a copy.
            self._spill_held()
            self._spill(buffer)
        elif not self._hold(buffer):
            self._spill_held()
            if not self._hold(buffer):
                self._spill(buffer)
        if self._held and len(self._held) % self._doubling == 0:
            buffer.capacity = min(2 * buffer.capacity, self._max_buffer)

    def finish(self, buffer: SortBuffer) -> list[Run]:
        """Take the last buffer, and return the runs in input order."""
        if buffer.count and (self._held or buffer.size <= self._keep):
            self.add(buffer)
        elif buffer.count:
            self._spill(buffer)
        if self._arena.footprint > self._keep:
            self._spill_held()
        self._arena.trim()
        return self._spilled + self._held

    def _hold(self, buffer: SortBuffer) -> bool:
        context, start = self._context, self._arena.size
        outer = context.meter.enter(Phase.SORTING)
        writer = SegmentWriter(context.meter, self._arena.write)
        try:
            writer.write_run(self._segments(buffer), buffer.size)
        except ArenaFull:
            return False
        finally:
            context.meter.enter(outer)
        self._held.append(Run(memoryview(self._arena)[start:], writer.size, writer.largest))
        return True

    def _spill(self, buffer: SortBuffer) -> None:
        name = str(len(self._spilled))
        self._note(file_run(self._segments(buffer), buffer.size, name, self._context, Phase.SPILLING))

    def _segments(self, buffer: SortBuffer) -> Segments:
        return folded(SortedSegments(self._context.meter, buffer), self._context.plan.shuffle, final=False)

    def _spill_held(self) -> None:
        if self._held:
            self._note(write_run(self._held, str(len(self._spilled)), self._context, 0, Phase.SPILLING))
        self._held = []
        self._arena.clear()

    def _note(self, run: Run) -> None:
        self._spilled.append(run)
        self._context.built_in["SPILLS"] += 1
