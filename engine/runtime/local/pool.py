"""Runs the tasks of one phase, on threads or in worker processes, and tries a killed one again."""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

from engine._core.base.meter import Meter, Stopped
from engine.errors import EngineError, Killed, TaskError
from engine.plan.copying import pickled, unpickled
from engine.plan.plan import StagePlan
from engine.plan.schedule import Capacity, Placement
from engine.plan.settings import Settings
from engine.process.printing import diverted
from engine.process.signals import holding_interrupts
from engine.runtime.state import AttemptState, JobState
from engine.runtime.tasks.task import RunnerLink, Task, TaskContext, TaskResult
from engine.runtime.tasks.watchdog import Watchdog
from engine.runtime.workers.launcher import Launcher
from engine.storage.scratch import remove_tree

if TYPE_CHECKING:
    from engine.runtime.workers.worker_process import WorkerProcess

_POLL = 0.05
_STOP_TIMEOUT = 0.6  # A stopped thread that waits on a pipe may never come back.


class Assignment(RunnerLink):
    """A task that is ready to run, and the driver's side of it."""

    def __init__(self, task: Task, on_done: Callable[[TaskResult], None], writes_output: bool = False) -> None:
        self.task, self.on_done, self.writes_output = task, on_done, writes_output
        self.write_in_turn: Callable[[str, object, Meter], None] | None = None
        self.fails_in_turn = False
        """Whether its failure waits for the tasks before it, so that the job reports the first in their order."""
        self.skips = 0
        self.allowance: SkipAllowance | None = None

    def may_skip(self) -> bool:
        assert self.allowance is not None
        self.skips += 1
        return self.allowance.take(1)


class SkipAllowance:
    def __init__(self, limit: int) -> None:
        self._left = limit
        self._lock = threading.Lock()

    def take(self, count: int) -> bool:
        with self._lock:
            self._left -= count
            return self._left >= 0


class Pool:
    def __init__(self, settings: Settings, state: JobState, launcher: Launcher) -> None:
        self._settings, self._state, self._launcher = settings, state, launcher
        self._allowance = SkipAllowance(settings.skip_errors)
        self._processes: dict[int, WorkerProcess] = {}
        self._starting = threading.Lock()
        self._running: dict[AttemptState, tuple[TaskContext, Watchdog]] = {}

    def run(
        self, plan: StagePlan, next_task: Callable[[int], Assignment | None], capacity: Capacity, native: bool
    ) -> None:
        """Each worker asks `next_task(its number)` until that gives None. It is called by one at a time."""
        shipped = b"" if native else pickled(plan)
        if capacity.placement is Placement.CALLER and not native:  # Users' objects must be copies here too.
            plan = unpickled(shipped)
        asking = threading.Lock()
        under_way: list[Assignment] = []
        has_failed = threading.Event()

        def work(worker: int) -> None:
            try:
                while self._state.error is None:
                    with asking:
                        assignment = None if has_failed.is_set() else next_task(worker)
                        if assignment is None:
                            return
                        under_way.append(assignment)
                    assignment.allowance = self._allowance
                    if capacity.placement is Placement.PROCESSES:
                        attempt = partial(self._run_remotely, shipped, assignment, worker)
                    else:
                        attempt = partial(self._run_here, plan, assignment, worker, native)
                    try:
                        assignment.on_done(self._retrying(plan, assignment, attempt))
                    except TaskError:
                        has_failed.set()
                        while assignment.fails_in_turn and under_way[0] is not assignment and not self._state.error:
                            time.sleep(_POLL)
                        raise
                    under_way.remove(assignment)
            except BaseException as error:
                self._state.stop(error)

        if capacity.placement is Placement.CALLER:
            work(0)
        else:
            self._on_threads(work, capacity.slots)
        self._state.check()

    def _on_threads(self, work: Callable[[int], None], workers: int) -> None:
        # Events, since a join() that Ctrl-C interrupts can leave its thread marked as ended.
        ended = [threading.Event() for _ in range(workers)]

        def work_and_tell(worker: int) -> None:
            try:
                work(worker)
            finally:
                ended[worker].set()

        started = 0
        try:
            for started in range(1, len(ended) + 1):
                _start_thread(partial(work_and_tell, started - 1))
            for event in ended:
                while self._state.error is None and not event.wait(_POLL):
                    self._watch()
        except BaseException as error:
            self._state.stop(error)
        deadline = time.monotonic() + _STOP_TIMEOUT
        for event in ended[:started]:
            event.wait(max(0, deadline - time.monotonic()))

    def _watch(self) -> None:
        """Take reports from the tasks on threads, and fail the job if one hangs, since no thread can be ended."""
        for attempt, (context, watchdog) in self._running.copy().items():
            attempt.update(report := context.report())
            if watchdog.has_expired(report.heartbeat):
                error = TaskError(f"the task {attempt.task} {watchdog.complaint}")
                error.path, error.details = getattr(context.split, "path", None), f"  status: {report.status!r}"
                raise error

    def _begin(self, assignment: Assignment, number: int, worker: int) -> AttemptState:
        attempt = AttemptState(assignment.task.name, assignment.task.kind, number, worker)
        self._state.stages[self._state.current].add(attempt)
        return attempt

    def _settle(self, attempt: AttemptState, run: Callable[[], TaskResult]) -> TaskResult:
        try:
            outcome = run()
        except BaseException as error:
            stopped = isinstance(error, Stopped) or self._state.error is not None
            attempt.end("stopped" if stopped else "failed", "" if stopped else str(error))
            raise
        attempt.end("succeeded", report=outcome.report)
        return outcome

    def _run_here(self, plan: StagePlan, assignment: Assignment, worker: int, native: bool, number: int) -> TaskResult:
        attempt = self._begin(assignment, number, worker)
        if (write := assignment.write_in_turn) is not None:
            assignment.write_part = lambda name, data: write(name, data, context.meter)
        context: TaskContext = TaskContext(plan, assignment.task, number, assignment)
        assignment.log = log = partial(self._state.log, attempt)
        self._running[attempt] = context, Watchdog(self._settings.task_timeout, _POLL)
        attempt.live = context.report
        try:
            with (
                self._state.stoppable(partial(setattr, context.meter, "stopped", True)),
                nullcontext() if native else diverted(log),
            ):
                return self._settle(attempt, context.execute)
        finally:
            del self._running[attempt]
            assignment.write_part = None

    def process_of(self, worker: int) -> "WorkerProcess":
        """That worker's process, which starts now if it has none."""
        if worker not in self._processes:
            from engine.runtime.workers.worker_process import WorkerProcess

            with self._starting, holding_interrupts():  # close() has to know of every process.
                self._state.check()
                self._processes[worker] = WorkerProcess(self._launcher)
        return self._processes[worker]

    def _run_remotely(self, shipped: bytes, assignment: Assignment, worker: int, number: int) -> TaskResult:
        from engine.runtime.workers.worker_process import WorkerLost

        process, task = self.process_of(worker), assignment.task
        attempt = self._begin(assignment, number, worker)
        log = partial(self._state.log, attempt)
        try:
            with self._state.stoppable(process.kill):
                run = partial(process.run, shipped, task, attempt, assignment, log, self._settings.task_timeout)
                return self._settle(attempt, run)
        except WorkerLost as lost:
            if self._processes.pop(worker, None):
                process.close()
            error = Killed(f"the task {task.name} {lost}", path=attempt.report.path or _only_path(task))
            error.details = lost.last_words
            raise error from None

    def _retrying(self, plan: StagePlan, assignment: Assignment, attempt: Callable[[int], TaskResult]) -> TaskResult:
        unsafe = assignment.writes_output and not plan.output_format.retry_safe
        number = 0
        while True:
            try:
                return attempt(number)
            except Killed as killed:
                self._state.check()
                number += 1
                if number == self._settings.attempts or unsafe:
                    tries = f"on each of {number} attempts" if number > 1 else "on its only attempt"
                    if number < self._settings.attempts:
                        tries += "; its output format does not say that a retry is safe (retry_safe)"
                    error = TaskError(f"{killed.message}, {tries}", path=killed.path)
                    error.details = killed.details
                    raise error from None
            self._allowance.take(-assignment.skips)
            assignment.skips = 0
            for root, kind in zip(plan.folders, ("runs", "parts", "extras"), strict=True):
                remove_tree(root / f"{assignment.task.name}.{number - 1}.{kind}")

    def close(self) -> None:
        with self._starting:
            for process in list(self._processes.values()):
                process.kill()
        while self._processes:
            self._processes.popitem()[1].close()


def _start_thread(work: Callable[[], None]) -> None:
    try:
        threading.Thread(target=work, name="mrengine", daemon=True).start()
    except RuntimeError as error:
        raise EngineError(
            f"cannot start a worker: {error}; use fewer workers, or raise the limits (ulimit -u, ulimit -v)"
        ) from error


def _only_path(task: Task) -> str | None:
    """The input of a map task that reads just one."""
    paths = {getattr(split, "path", None) for group in getattr(task, "split_groups", ()) for _, split in group}
    return paths.pop() if len(paths) == 1 else None
