"""What every kind of task has in common.

A task is a small picklable description. An attempt at it writes only under its own name, and returns a TaskResult,
so a runner is free to choose where it runs, and to run it again.
"""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, Protocol

from engine._core.sinks.sink import Sink
from engine.context import TASK_GROUP, Context, Counters, current_context
from engine.errors import EngineError, JobError, TaskError, blame, failed_to
from engine.formats.file_split import FileSplit, StreamChunk
from engine.formats.output import OutputTask
from engine.plan.plan import StagePlan
from engine.process.forks import end_forked_child
from engine.process.peak_memory import peak_memory
from engine.runtime.state import Kind, Report
from engine.runtime.tasks._exclusive import ExclusiveWriter
from engine.runtime.tasks.task_outputs import TaskOutputs


class RunnerLink:
    """What an attempt can ask of the runner. These answers suit a task that runs on its own."""

    write_part: Callable[[str, Any], None] | None = None
    log: Callable[[str], None] | None = None

    def take_split_group(self, group: int) -> bool:
        """Whether a map task still has this one of its split groups, which another worker may have taken over."""
        return True

    def may_skip(self) -> bool:
        """Count a bad record, and say whether the job allows one more."""
        return True

    def compile_function(self, code: str) -> bytes | str:
        """The machine code for some LLVM IR, or the reason why there is none."""
        from engine.jit.backend.processes import compile_function

        return compile_function(code)


class Task(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    def run(self, plan: StagePlan, context: "TaskContext") -> Any: ...


class Skipped(NamedTuple):
    """A record that was passed over."""

    path: str | None
    line: int | None
    reason: str
    record: Any
    offset: int | None


class TaskResult(NamedTuple):
    value: Any
    folder: str
    """The name that the attempt wrote under."""
    report: Report
    skipped: list[Skipped]
    output_tasks: list[OutputTask]


class TaskContext(Context):
    """One attempt at a task. `execute` runs it, and its steps get this object as their context."""

    def __init__(self, plan: StagePlan, task: Task, attempt: int, host: RunnerLink) -> None:
        super().__init__(plan.files)
        self.plan, self.task, self.attempt, self.host = plan, task, attempt, host
        self.working_folder = plan.working_folder
        self.folder = f"{task.name}.{attempt}"
        self.outputs = TaskOutputs(plan, self.folder, attempt, self.meter, host.write_part)
        self.built_in: Counter[str] = Counter()
        self.jit_returns: Counter[str] = Counter()
        """How many records a compiled mapper left to the interpreter, by the reason."""
        self.gauges: dict[str, Callable[[], int]] = {}
        """Built-in counters that native code keeps."""
        self.done: Callable[[], float] = lambda: self.meter.merged_bytes
        self.skipped: list[Skipped] = []
        self.largest_group: tuple[int, object] = (0, None)
        """The most values that one key had, and that key."""
        self._stream_split: FileSplit | None = None
        self._before = Counters()
        self.lagging_sinks: list[Sink] = []
        """Native mappers that may still hold a split's pairs. They finish with it, so that a failure can name it."""
        self._first_unlocated = 0
        self._kept_counts: dict[tuple[str, str], int] = {}
        self._holds_back = False
        self._held_writes: list[tuple[str, object, object]] = []
        self._writer = ExclusiveWriter(self.outputs.write_extra)
        # A method that only passed the call on would slow every write.
        if type(self).write is Context.write:
            self.write = self._writer.write  # type: ignore[method-assign]

    def execute(self) -> TaskResult:
        token, process = current_context.set(self), os.getpid()
        try:
            value = self.task.run(self.plan, self)
            if os.getpid() != process:
                end_forked_child(None)
            with self._writer:
                self._writer.target = _refuse_late_write
            self.outputs.close()
            return TaskResult(value, self.folder, self.report(), self.skipped, self.outputs.tasks)
        except BaseException as error:
            if os.getpid() != process:
                end_forked_child(error)
            self._writer.target = _refuse_late_write
            self.outputs.discard()
            if isinstance(error, OSError):
                raise failed_to(TaskError, "use a scratch file", error) from error
            if isinstance(error, Exception | SystemExit) and not isinstance(error, EngineError):
                raise blame(f"{self.task.kind} task", error) from error
            raise
        finally:
            current_context.reset(token)
            # These hold the task's buffers. Their last values stay, for the report of a failure.
            self.gauges = {name: partial(int, gauge()) for name, gauge in self.gauges.items()}
            self.done = partial(float, self._done_so_far())

    def _done_so_far(self) -> float:
        with suppress(Exception):  # A reader's own `progress` may fail while it is being closed.
            return max(0.0, self.done())
        return 0.0

    def report(self) -> Report:
        """Any thread may call this."""
        meter = self.meter
        times = meter.times()
        path = getattr(self.split, "path", None)
        values, key = self.largest_group
        has_no_length = not isinstance(self.split, FileSplit | None) and not getattr(self.split, "length", 0)
        return Report(
            counters=self.counters(),
            status=self.status,
            done=self._done_so_far(),
            times=times,
            heartbeat=meter.ticks + meter.sorting * times["sorting"],
            path=path and str(path),
            partition=self.partition,
            largest_group=(values, _shown(key) if values else ""),
            process=os.getpid(),
            peak_memory=peak_memory(),
            in_splits=has_no_length,
            jit_returns=dict(self.jit_returns),
        )

    def counters(self) -> Counters:
        counters = super().counters()
        for (group, name), amount in self._kept_counts.copy().items():
            counters.add({group: {name: amount}})
        counters.add({TASK_GROUP: self.built_in.copy()})
        counters.add({TASK_GROUP: {name: gauge() for name, gauge in self.gauges.copy().items()}})
        if self.outputs.bytes_written:
            counters[TASK_GROUP]["BYTES_WRITTEN"] += self.outputs.bytes_written
        return counters

    def _amount(self, group: str, name: str) -> int:
        if group == TASK_GROUP:
            return self.counters()[group][name] - self._before[group][name]
        return super()._amount(group, name) + self._kept_counts.get((group, name), 0) - self._before[group][name]

    def count_from_here(self) -> None:
        """Have `counter` start again, so that a mapper cannot tell which splits share its task."""
        self._before = self.counters()

    def _hold_write(self, output_name: str, key: object, value: object) -> None:
        self._held_writes.append((output_name, deepcopy(key), deepcopy(value)))

    def commit_record(self, begins_another: bool) -> None:
        """Let stand what has been counted and written. If it `begins_another`, what follows can be rolled back."""
        if self._held_writes or begins_another != self._holds_back:
            with self._writer:
                writes, self._held_writes, self._holds_back = self._held_writes, [], begins_another
                self._writer.target = self._hold_write if begins_another else self.outputs.write_extra
                for write in writes:
                    self.outputs.write_extra(*write)
        if self._counts:
            counts, self._counts = self._counts, {}
            for (group, name), amount in counts.items():
                self.tally(group, name, amount)

    def tally(self, group: str, name: str, amount: int = 1) -> None:
        self._kept_counts[group, name] = self._kept_counts.get((group, name), 0) + amount

    def roll_back_record(self) -> None:
        self._counts, self._held_writes = {}, []

    def log(self, text: str) -> None:
        (self.host.log or super().log)(text)

    def reading(self, split: Any) -> None:
        self._stream_split = split

    def bad_record(self, error: EngineError, offset: int | None = None) -> None:
        self.skip_or_raise(error, offset)
        self.meter.records_read += 1

    def skip_or_raise(self, error: EngineError, offset: int | None) -> None:
        if not self.plan.skips:
            raise self.located(error, offset)
        if not self.host.may_skip():
            error.message = f"there are more bad records than skip_errors allows: {error.message}"
            raise self.located(error, offset)
        record = error.record if isinstance(error.record, str | bytes) else repr(error.record)
        path = error.path or getattr(self.split, "path", None)
        self.skipped.append(Skipped(path, error.line, error.message, record[:1000], offset))
        self.built_in["MAP_SKIPPED_RECORDS"] += 1

    def located(self, error: EngineError, offset: int | None) -> EngineError:
        if error.path is None and (path := getattr(self.split, "path", None)) is not None:
            error.path = str(path)
        if error.line is None and offset is not None and self._stream_split is not None:
            with suppress(EngineError):
                error.line = next(self._stream_split.lines_at([offset]))
        return error

    def end_split(self) -> None:
        for sink in self.lagging_sinks:
            sink.flush()
        split, self._stream_split = self._stream_split, None
        first, self._first_unlocated = self._first_unlocated, len(self.skipped)
        # The later splits of a plain file are left to the driver, which then reads the file once for them all.
        if first < len(self.skipped) and split is not None and (split.whole or isinstance(split, StreamChunk)):
            self.skipped[first:] = with_lines(self.skipped[first:], split)


def _refuse_late_write(output_name: str, key: object, value: object) -> None:
    raise JobError("context.write was called after its task had ended; wait for your threads in `cleanup`")


def _shown(key: object) -> str:
    try:
        return repr(key[:200] if isinstance(key, str | bytes) else key)[:200]
    except ValueError:  # The key is an integer of thousands of digits.
        return f"<{type(key).__name__}>"


def with_lines(records: list[Skipped], split: FileSplit) -> list[Skipped]:
    offsets = sorted({r.offset for r in records if r.line is None and r.offset is not None})
    lines: dict[int | None, int] = dict(zip(offsets, split.lines_at(offsets), strict=True)) if offsets else {}
    return [record._replace(line=record.line or lines.get(record.offset)) for record in records]
