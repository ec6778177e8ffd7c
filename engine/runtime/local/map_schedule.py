"""Hands out the map tasks of a stage that shuffles.

Each worker gets one long row of packs, since every task sorts its keys anew. A worker that runs out of work takes
over the end of another's row.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from engine.formats.file_split import Piece
from engine.plan.budget import Budget
from engine.runtime.local.pool import Assignment
from engine.runtime.state import NO_REPORT
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.splitting import Pack, Splitting, Stream, weight
from engine.runtime.tasks.task import Outcome

_MOST_TASK_BYTES = 2 << 30  # what a lost worker can cost


class _Row(Assignment):
    """Packs [0, end) are still its own, and those before `claimed` have been begun."""

    task: MapTask

    def __init__(self, task: MapTask, place: tuple[int, int], on_done: Callable[["_Row", Outcome], None]) -> None:
        super().__init__(task, partial(on_done, self))
        self.place = place
        self.claimed, self.end = 1, len(task.packs)
        self._lock = threading.Lock()

    def claim(self, pack: int) -> bool:
        with self._lock:
            self.claimed = max(self.claimed, min(pack + 1, self.end))
            return pack < self.end

    def give_up_half(self) -> tuple[int, list[Pack]]:
        with self._lock:
            end, self.end = self.end, (self.claimed + self.end) // 2
            return self.end, self.task.packs[self.end : end]


class MapSchedule:
    def __init__(
        self,
        splitting: Splitting,
        cut: Callable[[Stream], Iterator[Piece]],
        prefix: str,
        budget: Budget,
        keeps_runs: bool,
    ) -> None:
        """With `keeps_runs`, runs stay in memory while there is room."""
        self._cut, self._prefix, self._budget, self._keeps_runs = cut, prefix, budget, keeps_runs
        self._waiting = deque(_rows(splitting, budget.workers))
        self._pieces: Iterator[Pack] = iter(())
        self._numbers, self._places = count(), count()
        self._rows: list[_Row] = []
        self._held = [0] * budget.workers
        self._outcomes: dict[tuple[int, int], Outcome] = {}

    def next_task(self, worker: int) -> Assignment | None:
        while (pack := next(self._pieces, None)) is None and self._waiting:
            item = self._waiting.popleft()
            if not isinstance(item, Stream):
                is_last = len(self._waiting) < len(self._held) and not any(isinstance(i, Stream) for i in self._waiting)
                return self._assign(item, (next(self._places), 0), worker, is_last)
            self._pieces = ([(item.source, piece)] for piece in self._cut(item))
        if pack is not None:
            return self._assign([pack], (next(self._places), 0), worker, is_last=False)
        longest = max(self._rows, key=lambda row: row.end - row.claimed, default=None)
        if longest is None or not self._budget.has_room_to_map(self._held[worker]):
            return None
        start, packs = longest.give_up_half()
        return self._assign(packs, (longest.place[0], longest.place[1] + start), worker, True) if packs else None

    def _assign(self, packs: list[Pack], place: tuple[int, int], worker: int, is_last: bool) -> Assignment:
        budget, held = self._budget, self._held[worker]
        memory = budget.share - held
        keep = (budget.kept_runs if is_last else budget.kept_runs_between_maps) - held
        name = f"{self._prefix}{next(self._numbers):05}"
        task = MapTask(name, packs, memory, keep if self._keeps_runs else 0, workers=len(self._held))
        row = _Row(task, place, partial(self._done, worker))
        if len(packs) > 1:
            self._rows.append(row)
        return row

    def _done(self, worker: int, row: _Row, outcome: Outcome) -> None:
        self._outcomes[row.place] = outcome._replace(report=NO_REPORT)  # the job's state has it, and there may be many
        arenas = {run.source.obj for run in outcome.value if run.in_memory}
        self._held[worker] += sum(arena.footprint for arena in arenas)
        delete_pieces(row.task.packs[0])

    def take_outcomes(self) -> list[Outcome]:
        """In input order."""
        outcomes, self._outcomes = self._outcomes, {}
        return [outcomes[place] for place in sorted(outcomes)]


def delete_pieces(pack: Pack) -> None:
    for _, split in pack:
        if isinstance(split, Piece):
            os.unlink(split.file)


def _rows(splitting: Splitting, workers: int) -> Iterator[list[Pack] | Stream]:
    total = sum(weight(split) for item in splitting.work if not isinstance(item, Stream) for _, split in item)
    size = total / (workers * (1 + total // (workers * _MOST_TASK_BYTES)))
    row: list[Pack] = []
    done, rows = 0, 0
    for item in splitting.work:
        cost = 0 if isinstance(item, Stream) else sum(weight(split) for _, split in item)
        if row and (isinstance(item, Stream) or done + cost / 2 > (rows + 1) * size):
            yield row
            row, rows = [], int((done + cost / 2) / size)
        if isinstance(item, Stream):
            yield item
        else:
            row.append(item)
            done += cost
    if row:
        yield row
