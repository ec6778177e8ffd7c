"""The context of a role that runs as a streaming program: counters and status become `reporter:` lines."""

import os
import threading
from collections import Counter

from engine.context import TASK_GROUP
from engine.errors import EngineError, JobError
from engine.plan.plan import StagePlan
from engine.runtime.tasks.task import RunnerLink, Task, TaskContext, TaskResult
from engine.storage.listing import STANDARD_INPUT

INPUT_NAME = "standard input"
_REPORT_INTERVAL_SECONDS = 5.0  # The counter lines also tell Hadoop that the task is alive.
_ONE_LINE = str.maketrans("\r\n", "  ")
_ONE_FIELD = str.maketrans("\r\n,", "  ;")


class ReportingContext(TaskContext):
    def __init__(self, plan: StagePlan, task: Task, host: RunnerLink) -> None:
        super().__init__(plan, task, 0, host)
        self._reported: Counter[tuple[str, str]] = Counter()

    def execute(self) -> TaskResult:
        done = threading.Event()

        def keep_reporting() -> None:
            while not done.wait(_REPORT_INTERVAL_SECONDS):
                self._report_counters()

        thread = threading.Thread(target=keep_reporting, daemon=True)
        thread.start()
        try:
            return super().execute()
        finally:
            done.set()
            thread.join()
            self._report_counters()

    def _report_counters(self) -> None:
        for group, amounts in self.counters().items():
            for name, amount in amounts.items():
                counter = group, name
                # Whatever runs this program keeps the built-in ones itself.
                if group != TASK_GROUP and amount != self._reported.get(counter):
                    names = ",".join(part.translate(_ONE_FIELD) for part in counter)
                    _say(f"counter:{names},{amount - self._reported[counter]}")
                    self._reported[counter] = amount

    def set_status(self, text: str) -> None:
        before = self.status
        super().set_status(text)
        if self.status != before:
            _say(f"status:{self.status.translate(_ONE_LINE)}")

    def write(self, output_name: str, key: object, value: object) -> None:
        raise JobError("a streaming program has only standard output, so it cannot write extra outputs")

    def located(self, error: EngineError, offset: int | None) -> EngineError:
        # A pipe cannot be read again to count its lines.
        if error.path in (None, STANDARD_INPUT, getattr(self.split, "path", None)):
            error.path = INPUT_NAME if offset is None or error.line is not None else f"{INPUT_NAME}, byte {offset}"
        return error


def _say(line: str) -> None:
    os.write(2, f"reporter:{line}\n".encode(errors="backslashreplace"))
