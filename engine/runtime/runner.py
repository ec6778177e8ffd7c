"""What the driver asks of a runner. A runner runs the tasks that `plan/schedule.py` cuts, and moves their runs."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple

from engine.formats.output import OutputTask
from engine.formats.text.output import TextOutputFormat, keep_for_aligning
from engine.plan.describe import is_overridden
from engine.plan.plan import StagePlan
from engine.plan.settings import Settings
from engine.plan.splitting import Splitting
from engine.runtime.output.destination import Destination, files_under
from engine.runtime.state import JobState, StageState
from engine.runtime.tasks.task import Skipped, TaskResult
from engine.runtime.workers.launcher import Launcher
from engine.storage.scratch import remove_tree


class StageRun(NamedTuple):
    """All that the driver gives a runner for one stage."""

    plan: StagePlan
    splitting: Splitting
    settings: Settings
    state: JobState
    launcher: Launcher
    parts: Destination
    extras: Destination
    in_background: bool
    skipped: list[Skipped]
    output_tasks: list[OutputTask]
    """These tasks wrote in the job's own output format, if it has a `commit` to give them to."""

    @property
    def progress(self) -> StageState:
        return self.state.stages[self.state.current]

    def task_prefix(self, letter: str) -> str:
        return f"{letter}-" if len(self.state.stages) == 1 else f"s{self.state.current + 1}-{letter}-"

    def accept(self, outcome: TaskResult) -> None:
        """Take in what a successful attempt left. Call it for one task at a time, in input or key order."""
        plan = self.plan
        self.skipped.extend(outcome.skipped)
        is_final = self.parts is self.extras
        # A copy lacks the task's meter and streams, which would add up over many partitions.
        tasks = (copy(task) for task in outcome.output_tasks if is_final or not task.name.startswith("part-"))
        if is_overridden(plan.extras_format, "commit"):
            self.output_tasks.extend(tasks)
        elif isinstance(plan.extras_format, TextOutputFormat):
            keep_for_aligning(self.output_tasks, tasks)
        for kind, destination, format in [
            ("parts", self.parts, plan.output_format),
            ("extras", self.extras, plan.extras_format),
        ]:
            folder = destination.root / f"{outcome.folder}.{kind}"
            if folder.exists():
                for name in list(files_under(folder)):
                    destination.take(name, folder / name, format.joinable)
                remove_tree(folder)


class Runner(ABC):
    @abstractmethod
    def run_stage(self, run: StageRun) -> None:
        """Run every task of the stage, and give each outcome to `run.accept`."""

    @abstractmethod
    def end_job(self) -> None:
        """Called once after the job's last stage, or its failure. No task may be running when it returns."""
