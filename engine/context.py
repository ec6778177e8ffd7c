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
    """The amounts of counters by group and name, as in `counters["task"]["MAP_INPUT_RECORDS"]`.

    A counter that was never incremented reads as 0.
    """

    def __missing__(self, group: str) -> Counter[str]:
        return Counter()

    def add(self, other: Mapping[str, Mapping[str, int]]) -> None:
        """Add another set of counters to these."""
        for group, amounts in other.items():
            self.setdefault(group, Counter()).update(amounts)


def _enum_counter(member: Enum) -> tuple[str, str]:
    return type(member).__name__, member._name_


class Context:
    """What a mapper, a reducer or a reader can ask of the task that runs it. The engine passes one to them.

    It stands for one attempt at one task. Threads that the task starts may use it until the task ends.

    split: in a map task, the part of the input that is being read. A file's split has `path`, `start` and `length`.
    partition: in a reduce task, the number of its partition, from 0. In a map task it is None.
    attempt: how many earlier attempts this task has had.
    """

    def __init__(self, files: Mapping[str, Path] | None = None) -> None:
        """Make a context outside a job, as a test may. `files` gives the path of each side file by its name."""
        self.split: Any = None
        self.partition: int | None = None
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
        """Add `amount` to the counter of that group and name. The job's result has the totals.

        An Enum member stands for its class's name and its own, as in `increment(Rows.BAD)` or `increment(Rows.BAD, 2)`.
        A job may have 10,000 counters.
        """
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
        """Return how many counters stand against the job's limit. This is for the engine."""
        return len(self._counts)

    def counter(self, group: str | Enum, name: str | None = None) -> int:
        """Return what this copy of the mapper or reducer has added to a counter, which is named as for `increment`."""
        if name is None and isinstance(group, Enum):
            group, name = _enum_counter(group)
        if name is None or not isinstance(group, str):
            raise TypeError("a counter is named by two strings, a group and a name, or by an Enum member")
        return self._amount(group, name)

    def _amount(self, group: str, name: str) -> int:
        return self._counts.get((group, name), 0)

    def counters(self) -> Counters:
        """Return a copy of all of this attempt's counters, by group and name."""
        counters = Counters()
        for (group, name), amount in self._counts.copy().items():
            counters.setdefault(group, Counter())[name] = amount
        return counters

    def set_status(self, text: str) -> None:
        """Say what the task is doing, in up to 1,000 characters, for the job's page. This also counts as progress."""
        self.status = str(text)[:1000]
        self.meter.ticks += 1

    def file(self, name: str) -> Path:
        """Return the path of the side file, folder or unpacked archive that has this name in the job's `files=`."""
        if name not in self._files:
            raise KeyError(f"the job has no side file {name!r}; its files= has {sorted(self._files)}")
        return self._files[name]

    def write(self, output_name: str, key: object, value: object) -> None:
        """Write a pair to the extra output called `output_name`, beside the pairs that the step yields."""
        raise JobError("extra outputs can be written only inside a job")

    def log(self, text: str) -> None:
        """Add text to the task's log. Native steps, which may run on threads, call this in place of `print`."""
        sys.stderr.write(text)

    def tally(self, group: str, name: str, amount: int = 1) -> None:
        """Add to a counter as `increment` does, but keep the amount if the record is skipped. This is for readers."""
        self.increment(group, name, amount)

    def reading(self, split: Any) -> None:
        """Say that the offsets that follow are in this split's stream. This is for readers."""

    def located(self, error: EngineError, offset: int | None) -> EngineError:
        """Return the error with the path and the line of the record at `offset`, if known. This is for readers."""
        return error

    def bad_record(self, error: EngineError, offset: int | None = None) -> None:
        """Report that the record at byte `offset` cannot be read. This is for readers.

        It raises `error`, unless the job's `skip_errors=` allows the record to be skipped.
        """
        raise error


current_context: ContextVar[Context] = ContextVar("current_context")
"""The running task's context. A reader that was made with no context finds it here."""
