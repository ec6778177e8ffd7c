"""What is known of a job while it runs, for its handle, its result and its monitors."""

import threading
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Literal, NamedTuple

from engine.context import TASK_GROUP, Counters
from engine.errors import Cancelled, EngineError

Kind = Literal["map", "merge", "reduce"]
Ending = Literal["running", "succeeded", "failed", "stopped"]

KEPT_ATTEMPTS = 500


class Report(NamedTuple):
    """A snapshot of one attempt."""

    counters: Counters
    status: str = ""
    done: float = 0
    """This counts bytes of input for a map task, and of runs for the others."""
    times: dict[str, float] = {}  # noqa: RUF012
    """These are the seconds spent in each phase."""
    heartbeat: float = 0
    """The heartbeat changes while the task makes progress."""
    path: str | None = None
    """This is the path of the split that is being read."""
    partition: int | None = None
    largest_group: tuple[int, str] = (0, "")
    """A reduce task that has ended gives the most values that one key had, and that key as `repr` shows it."""
    process: int = 0
    peak_memory: int = 0
    """This is the most bytes that the process has needed so far."""
    in_splits: bool = False
    """Whether `done` counts splits, since they have no length."""
    jit_returns: dict[str, int] = {}  # noqa: RUF012
    """How many records a compiled mapper left to the interpreter, by the reason."""

    @property
    def bytes_done(self) -> int:
        return 0 if self.in_splits else int(self.done)

    def own_counters(self) -> Iterator[tuple[tuple[str, str], int]]:
        """Users' counters, as ((group, name), amount)."""
        groups = (item for item in self.counters.items() if item[0] != TASK_GROUP)
        return (((group, name), amount) for group, amounts in groups for name, amount in amounts.items())


NO_REPORT = Report(Counters())


class Progress(NamedTuple):
    """Shares from 0 to 1, of the stage that is running."""

    stage: int
    stages: int
    map: float
    reduce: float


class AttemptState:
    def __init__(self, task: str, kind: Kind, number: int, worker: int) -> None:
        self.task, self.kind, self.number, self.worker = task, kind, number, worker
        self.name = f"{task}.{number}"
        self.started = time.time()
        self.ended: float | None = None
        self.ending: Ending = "running"
        self.error = ""
        self.report = NO_REPORT
        self.has_printed = False
        self.stands_for = 0
        """If it is no attempt but a sum (see `StageState.attempts`), the number of attempts in it."""
        self.live: Callable[[], Report] | None = None
        """Takes a snapshot, if the attempt runs in the calling thread, where no runner is watching it."""
        self._lock = threading.Lock()

    def refresh(self) -> None:
        if (live := self.live) is not None:
            self.update(live())

    def update(self, report: Report) -> None:
        with self._lock:
            if self.ending == "running":  # A snapshot that was taken earlier must not replace the final report.
                self.report = report

    def end(self, ending: Ending, error: str = "", report: Report | None = None) -> None:
        if report is None:
            self.refresh()
        with self._lock:
            self.report, self.live = report or self.report, None
            self.ended, self.error, self.ending = time.time(), error, ending


def most_telling(attempts: Collection[AttemptState]) -> set[AttemptState]:
    """All of them, or the `KEPT_ATTEMPTS` that are most likely to be looked for."""
    if len(attempts) <= KEPT_ATTEMPTS:
        return set(attempts)
    # A rare counter is the kind that leads to trouble.
    own = {attempt: [name for name, _ in attempt.report.own_counters()] for attempt in attempts}
    users = Counter(name for names in own.values() for name in names)

    def interest(attempt: AttemptState) -> tuple[float, ...]:
        rarity = -min((users[name] for name in own[attempt]), default=len(attempts))
        seconds = (attempt.ended or attempt.started) - attempt.started
        return attempt.ending != "succeeded", rarity, attempt.has_printed, bool(attempt.report.status), seconds

    return set(sorted(attempts, key=interest, reverse=True)[:KEPT_ATTEMPTS])


def _sum_of(attempts: list[AttemptState]) -> AttemptState:
    """One that stands for these attempts, which one worker has finished in one phase."""
    reports = [attempt.report for attempt in attempts]
    counters, times = Counters(), defaultdict[str, float](float)
    for report in reports:
        counters.add(report.counters)
        for phase, seconds in report.times.items():
            times[phase] += seconds
    largest = max(reports, key=lambda report: report.peak_memory)
    total = AttemptState("others", attempts[0].kind, 0, attempts[0].worker)
    total.stands_for = sum(attempt.stands_for or 1 for attempt in attempts)
    total.report = Report(
        counters,
        done=sum(report.done for report in reports),
        times=dict(times),
        largest_group=max(report.largest_group for report in reports),
        process=largest.process,
        peak_memory=largest.peak_memory,
        in_splits=reports[0].in_splits,
        jit_returns=dict(sum((Counter(report.jit_returns) for report in reports), Counter[str]())),
    )
    total.ending = "succeeded"
    total.started = min(attempt.started for attempt in attempts)
    total.ended = max(attempt.ended or attempt.started for attempt in attempts)
    return total


class PartitionSizes:
    """The bytes and the records that have reached each partition, in arrays, since there may be 65,535."""

    def __init__(self) -> None:
        self.bytes, self.records = array("q"), array("q")

    def add(self, report: Report) -> None:
        if (number := report.partition) is not None:
            for amounts in (self.bytes, self.records):
                amounts.extend([0] * (number + 1 - len(amounts)))
            self.bytes[number] += int(report.done)
            self.records[number] += report.counters[TASK_GROUP]["REDUCE_INPUT_RECORDS"]


class StageState:
    def __init__(self, name: str, internal: bool = False) -> None:
        self.name = name
        self.internal = internal
        """Whether the engine added it, only to hand the pairs to the output format."""
        self.map_only = False
        self.attempts: list[AttemptState] = []
        """When they grow many, those that tell least are replaced by sums, so totals over the list stay right."""
        self.totals: dict[Kind, int] = {}
        """Each phase that has begun has this many bytes to get through, or 0 if that is not known."""
        self.finished: set[Kind] = set()
        self.own_counters: Counter[str] = Counter()
        """Built-in counters that belong to no task."""
        self._summed_partitions = PartitionSizes()
        self._next_summing = 2 * KEPT_ATTEMPTS
        self._lock = threading.Lock()

    def add(self, attempt: AttemptState) -> None:
        with self._lock:
            if len(self.attempts) >= self._next_summing:
                self._sum_up()
                self._next_summing = len(self.attempts) + KEPT_ATTEMPTS
            self.attempts.append(attempt)

    def _sum_up(self) -> None:
        telling = most_telling([attempt for attempt in self.attempts if not attempt.stands_for])
        kept, groups = [], defaultdict(list)
        for attempt in self.attempts:
            if attempt in telling or attempt.ending != "succeeded":
                kept.append(attempt)
            else:
                groups[attempt.kind, attempt.worker, attempt.report.in_splits].append(attempt)
                self._summed_partitions.add(attempt.report)
        self.attempts = [*map(_sum_of, groups.values()), *kept]  # Other threads read this list, so it changes at once.

    def partition_sizes(self) -> PartitionSizes:
        with self._lock:
            sizes, attempts = deepcopy(self._summed_partitions), self.counted()
        for attempt in attempts:
            sizes.add(attempt.report)
        return sizes

    def phases(self) -> list[Kind]:
        """Return the phases that the stage is known to have."""
        return ["map"] if self.map_only else ["map", "merge", "reduce"] if "merge" in self.totals else ["map", "reduce"]

    def counted(self) -> list[AttemptState]:
        """The attempts whose work stands."""
        return [attempt for attempt in list(self.attempts) if attempt.ending in ("running", "succeeded")]

    @property
    def counters(self) -> Counters:
        counters = Counters()
        for attempt in self.counted():
            counters.add(attempt.report.counters)
        counters.add({TASK_GROUP: self.own_counters.copy()})
        if self.internal:
            return Counters({TASK_GROUP: Counter(BYTES_WRITTEN=counters[TASK_GROUP]["BYTES_WRITTEN"])})
        return counters

    def done(self, kind: Kind) -> float:
        return sum(attempt.report.done for attempt in self.counted() if attempt.kind == kind)

    def share(self, kind: Kind) -> float:
        total = self.totals.get(kind)
        is_finished = kind in self.finished or (kind == "merge" and "reduce" in self.totals)
        return 1.0 if is_finished else min(0.999, self.done(kind) / total) if total else 0.0


class JobState:
    def __init__(self) -> None:
        self.stages: list[StageState] = []
        self.current = 0
        self.error: BaseException | None = None
        """The first reason to stop."""
        self.log_listeners: list[Callable[[AttemptState, str], None]] = []
        self._stoppers: set[Callable[[], None]] = set()
        self._lock = threading.RLock()

    def counters(self) -> Counters:
        counters = Counters()
        for stage in list(self.stages):
            counters.add(stage.counters)
        return counters

    def progress(self) -> Progress:
        stage = self.stages[self.current]
        return Progress(self.current, len(self.stages), stage.share("map"), stage.share("reduce"))

    def refresh(self) -> None:
        """Bring the reports of the running attempts up to date."""
        for attempt in list(self.stages[self.current].attempts):
            attempt.refresh()

    def log(self, attempt: AttemptState, text: str) -> None:
        """Something that a task printed."""
        attempt.has_printed = True
        for listener in self.log_listeners:
            listener(attempt, text)

    def stop(self, error: BaseException) -> None:
        """Stop every task. Any thread may call this."""
        with self._lock:
            if self.error is None:
                self.error = error
                self._name_stage(error)
            for stopper in self._stoppers:
                stopper()

    def _name_stage(self, error: BaseException) -> None:
        """Have a pipeline's error say which of its jobs was running."""
        names = [stage.name for stage in self.stages if not stage.internal]
        if len(names) > 1 and isinstance(error, EngineError) and not isinstance(error, Cancelled):
            number = min(self.current + 1, len(names))
            error.stage = f"{number} of {len(names)} ({names[number - 1]})"

    def check(self) -> None:
        if self.error is not None:
            raise self.error

    @contextmanager
    def stoppable(self, stopper: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._stoppers.add(stopper)
            if self.error is not None:
                stopper()
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.discard(stopper)
