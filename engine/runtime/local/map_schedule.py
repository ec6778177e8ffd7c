"""Hands out the map tasks of a stage that shuffles.

Each worker gets one long sequence of split groups, since every task sorts its keys anew. A worker that runs out of work
takes over the end of another's sequence.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from engine.plan.budget import Budget
from engine.plan.splitting import SplitGroup, SplitSequence, Stream
from engine.runtime.local.pool import Assignment
from engine.runtime.state import NO_REPORT
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.streams import Cut, delete_chunks, split_groups_of
from engine.runtime.tasks.task import TaskResult


class _Sequence(Assignment):
    """A map task whose groups before `end` are still its own. Those before `begun` can no longer be taken from it."""

    def __init__(
        self,
        task: MapTask,
        groups: list[SplitGroup],
        order: tuple[int, int],
        on_done: Callable[["_Sequence", TaskResult], None],
    ) -> None:
        """`order` sorts the tasks in input order: the number of their sequence, and their first group in that."""
        super().__init__(task, partial(on_done, self))
        self.groups, self.order = groups, order
        self.begun, self.end = 1, len(groups)
        self._lock = threading.Lock()

    def take_split_group(self, group: int) -> bool:
        with self._lock:
            self.begun = max(self.begun, min(group + 1, self.end))
            return group < self.end

    def give_up_half(self) -> tuple[int, list[SplitGroup]]:
        with self._lock:
            end, self.end = self.end, (self.begun + self.end) // 2
            return self.end, self.groups[self.end : end]


class MapSchedule:
    def __init__(self, sequences: list[SplitSequence], cut: Cut, prefix: str, budget: Budget, keeps_runs: bool) -> None:
        """With `keeps_runs`, runs stay in memory while there is room."""
        self._cut, self._prefix, self._budget, self._keeps_runs = cut, prefix, budget, keeps_runs
        self._waiting = deque(sequences)
        self._chunks: Iterator[SplitGroup] = iter(())
        self._numbers, self._orders = count(), count()
        self._divisible: list[_Sequence] = []
        self._held = [0] * budget.workers
        self._outcomes: dict[tuple[int, int], TaskResult] = {}

    def next_task(self, worker: int) -> Assignment | None:
        """The next chunk of a stream, or else the next sequence, or else half of what is left of the longest."""
        while (chunk := next(self._chunks, None)) is None and self._waiting:
            sequence = self._waiting.popleft()
            groups = split_groups_of(sequence, self._cut)
            if not isinstance(sequence[0], Stream):
                is_last = len(self._waiting) < len(self._held) and not any(
                    isinstance(s[0], Stream) for s in self._waiting
                )
                return self._assign(list(groups), (next(self._orders), 0), worker, is_last)
            self._chunks = groups
        if chunk is not None:
            return self._assign([chunk], (next(self._orders), 0), worker, is_last=False)
        longest = max(self._divisible, key=lambda running: running.end - running.begun, default=None)
        if longest is None or not self._budget.has_room_to_map(self._held[worker]):
            return None
        start, taken = longest.give_up_half()
        return self._assign(taken, (longest.order[0], longest.order[1] + start), worker, True) if taken else None

    def _assign(self, split_groups: list[SplitGroup], order: tuple[int, int], worker: int, is_last: bool) -> Assignment:
        budget, held = self._budget, self._held[worker]
        memory = budget.share - held
        keep = (budget.kept_runs if is_last else budget.kept_runs_between_maps) - held
        name = f"{self._prefix}{next(self._numbers):05}"
        task = MapTask(name, split_groups, memory, keep if self._keeps_runs else 0, workers=len(self._held))
        running = _Sequence(task, split_groups, order, partial(self._done, worker))
        if len(split_groups) > 1:
            self._divisible.append(running)
        return running

    def _done(self, worker: int, running: _Sequence, outcome: TaskResult) -> None:
        self._outcomes[running.order] = outcome._replace(report=NO_REPORT)  # The job's state has the report.
        arenas = {run.source.obj for run in outcome.value if run.in_memory}
        self._held[worker] += sum(arena.footprint for arena in arenas)
        delete_chunks(running.groups[0])

    def take_outcomes(self) -> list[TaskResult]:
        """Return the tasks' results in input order, and forget them."""
        outcomes, self._outcomes = self._outcomes, {}
        return [outcomes[order] for order in sorted(outcomes)]
