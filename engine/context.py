"""What users' code can ask of, and tell, the task that runs it."""

import sys
from collections import Counter
from collections.abc import Mapping
from contextvars import ContextVar
from enum import Enum
from operator import index
from pathlib import Path
from typing import Any, overload

from engine._core.base.meter import Meter
from engine.errors import EngineError, JobError

MAX_COUNTERS = 10_000
TASK_GROUP = "task"


class Counters(dict[str, Counter[str]]):
    """Amounts by group and name. A counter that was never incremented reads as 0."""

    def __missing__(self, group: str) -> Counter[str]:
        return Counter()

    def add(self, other: Mapping[str, Mapping[str, int]]) -> None:
        for group, amounts in other.items():
            self.setdefault(group, Counter()).update(amounts)


def _enum_counter(member: Enum) -> tuple[str, str]:
    return type(member).__name__, member._name_


class Context:
    """One attempt at one task. Threads that the task starts may use it until the task ends."""

    def __init__(self, files: Mapping[str, Path] | None = None) -> None:
        self.split: Any = None
        """In a map task, what is being read. A file's split has `path`, `start` and `length`."""
        self.partition: int | None = None
        """In a reduce task, the number of its partition."""
        self.attempt = 0
        self.working_folder = ""
        """What relative input paths start from, even if users' code changes the process's folder."""
        self.status = ""
        self.meter = Meter()
        self._files = files or {}
        self._counts: dict[tuple[str, str], int] = {}

    @overload
    def increment(self, group: str, name: str, amount: int = 1) -> None: ...
    @overload
    def increment(self, group: Enum, name: int = 1, /) -> None: ...
    @overload
    def increment(self, group: Enum, /, *, amount: int) -> None: ...

    def increment(self, group: Any, name: Any = None, amount: int = 1) -> None:
        """Add to a counter. An Enum member stands for its class's name and its own."""
        if not isinstance(name, str) and isinstance(group, Enum):
            group, name, amount = *_enum_counter(group), amount if name is None else name
        amount = index(amount)
        try:
            # Threads need no lock here: the interpreter switches between them only at calls and loops.
            self._counts[group, name] += amount
        except KeyError:
            counter, counts = self._new_counter(group, name), self._counts
            counts.setdefault(counter, 0)
            counts[counter] += amount
        self.meter.ticks += 1

    def _new_counter(self, group: object, name: object) -> tuple[str, str]:
        if not (isinstance(group, str) and isinstance(name, str)):
            raise TypeError("a counter is named by two strings, a group and a name, or by an Enum member")
        if len(self._counts) >= MAX_COUNTERS:
            raise JobError(f"a job may have at most {MAX_COUNTERS:,} counters; to count by data, yield pairs")
        return str.__str__(group), str.__str__(name)

    def counter_count(self) -> int:
        """For the engine: how many counters stand against the limit."""
        return len(self._counts)

    def counter(self, group: str | Enum, name: str | None = None) -> int:
        """What this copy of the mapper or reducer has added to a counter so far."""
        if name is None and isinstance(group, Enum):
            group, name = _enum_counter(group)
        if name is None or not isinstance(group, str):
            raise TypeError("a counter is named by two strings, a group and a name, or by an Enum member")
        return self._amount(group, name)

    def _amount(self, group: str, name: str) -> int:
        return self._counts.get((group, name), 0)

    def counters(self) -> Counters:
        """All of this attempt's counters."""
        counters = Counters()
        for (group, name), amount in self._counts.copy().items():
            counters.setdefault(group, Counter())[name] = amount
        return counters

    def set_status(self, text: str) -> None:
        """Say what the task is doing. This also counts as progress."""
        self.status = str(text)[:1000]
        self.meter.ticks += 1

    def file(self, name: str) -> Path:
        """Where the job's side file, folder or unpacked archive of that name is."""
        if name not in self._files:
            raise KeyError(f"the job has no side file {name!r}; its files= has {sorted(self._files)}")
        return self._files[name]

    def write(self, output_name: str, key: object, value: object) -> None:
        """Write a pair to the extra output of that name."""
        raise JobError("extra outputs can be written only inside a job")

    def log(self, text: str) -> None:
        """For native stages, which may run on threads: add to the task's log, as `print` does elsewhere."""
        sys.stderr.write(text)

    def tally(self, group: str, name: str, amount: int = 1) -> None:
        """For readers: like `increment`, but it is not taken back with a record that is skipped."""
        self.increment(group, name, amount)

    def reading(self, split: Any) -> None:
        """For readers: the offsets that follow are in this split's stream."""

    def located(self, error: EngineError, offset: int | None) -> EngineError:
        """For readers: the error, with the path and the line of the record at this offset where they are known."""
        return error

    def bad_record(self, error: EngineError, offset: int | None = None) -> None:
        """For readers: a record cannot be read. This raises the error, unless the job may skip the record."""
        raise error


current_context: ContextVar[Context] = ContextVar("current_context")
"""For readers that are made with no context."""
