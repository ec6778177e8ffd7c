"""Joins the pieces that tasks write, in task order, however the tasks overlap."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from engine._core.base.meter import Meter, Stopped
from engine.runtime.output.destination import Destination

_MAX_TASKS_AHEAD = 500  # Each finished task keeps its result in memory until its turn.


class Assembler:
    """The task whose turn it is writes straight through. Later ones leave their bytes here, up to `limit` in all."""

    def __init__(self, destination: Destination, limit: int, check: Callable[[], None]) -> None:
        """`check` raises an error once the job has been stopped."""
        self._check = check
        self._destination = destination
        self._limit = limit
        self._changed = threading.Condition()
        self._turn = 0
        self._held: dict[int, list[tuple[str, bytes]]] = defaultdict(list)
        self._held_bytes = 0
        self._finished: dict[int, Callable[[], None]] = {}

    def write(self, index: int, name: str, data: Any, meter: Meter) -> None:
        with self._changed:
            while index != self._turn and self._held_bytes + len(data) > self._limit:
                if meter.stopped:
                    raise Stopped
                meter.ticks += 1  # Waiting for an earlier task is not hanging.
                self._changed.wait(0.05)
            if index != self._turn:
                self._held[index].append((name, bytes(data)))
                self._held_bytes += len(data)
                return
        self._write_held(index)
        self._destination.append(name, data)

    def finish(self, index: int, take_files: Callable[[], None]) -> None:
        """The task has succeeded. `take_files` is called in its turn, for what it wrote to files of its own."""
        with self._changed:
            while index > self._turn + _MAX_TASKS_AHEAD:
                self._check()
                self._changed.wait(0.05)
            self._finished[index] = take_files
            ready = index == self._turn
        while ready:
            self._write_held(index)
            self._finished.pop(index)()
            with self._changed:
                self._turn = index = index + 1
                ready = index in self._finished
                self._changed.notify_all()

    def _write_held(self, index: int) -> None:
        if held := self._held.pop(index, None):
            for name, data in held:
                self._destination.append(name, data)
            with self._changed:
                self._held_bytes -= sum(len(data) for _, data in held)
                self._changed.notify_all()
