"""One run of a job, from its checks to its commit or its clean-up."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from engine.context import MAX_COUNTERS
from engine.errors import JobError, OutputError, blaming, trying_to
from engine.formats.file_output import FileOutputFormat
from engine.formats.input import Input
from engine.formats.output import OutputFormat, OutputTask
from engine.formats.stored import StoredOutputFormat
from engine.formats.text.output import TextOutputFormat
from engine.plan.compiling import is_llvm_foreseen, is_llvm_wanted, with_compiling
from engine.plan.copying import pickled, unpickled
from engine.plan.inputs import absolute, are_files_up_to, file_sizes, grouped, with_absolute_paths, working_folder
from engine.plan.plan import OUTPUT_STAGE, Folders, JobPlan, plan_job
from engine.plan.schedule import SMALL_JOB_BYTES, needs_workers
from engine.plan.settings import Settings
from engine.plan.splitting import split_inputs
from engine.plan.stage import Stage
from engine.process.printing import show
from engine.process.signals import holding_interrupts
from engine.runtime.local.runner import LocalRunner
from engine.runtime.output.destination import Destination, JobOutput, OutputFolder, StreamDestination
from engine.runtime.output.skipped import SKIPPED, in_order_with_lines, json_lines, skipped_notice
from engine.runtime.runner import Runner, StageRun
from engine.runtime.state import JobState, StageState
from engine.runtime.tasks.seeds import draw_seeds
from engine.runtime.tasks.side_files import place_side_files
from engine.runtime.tasks.task import Skipped
from engine.runtime.workers.launcher import Launcher
from engine.storage.scratch import TemporaryFolder, default_parent, remove_large_files, remove_tree
from engine.storage.urls import is_url, parsed_path


class Finished(NamedTuple):
    state: JobState
    files: list[Any]
    """The output's files are paths, or URLs as text."""
    stored: list[Path] | None
    """The scratch files that hold the pairs, if there is no output."""
    skipped: list[Skipped]
    free: Callable[[], None]


class JobRun:
    """The driver. Making it plans the job; then call `prepare_workers` and `run_here`."""

    def __init__(self, stages: Sequence[Stage], input: object, output: Any, settings: Settings) -> None:
        self.settings = settings
        self.output: Any = parsed_path(output)
        self.inputs = grouped(input, stages[0])
        self.format: OutputFormat = stages[-1].output_format or TextOutputFormat()
        self._stores = output is None and isinstance(self.format, FileOutputFormat)
        if self._stores:
            self.format = StoredOutputFormat()
        self.stages, self._given_count, self._tasks_format = list(stages), len(stages), self.format
        self.state = JobState()
        self.state.log_listeners.append(lambda attempt, text: show(text))
        self.plan = self._planned()
        self.stages += [OUTPUT_STAGE] * (len(self.plan.stages) - len(stages))
        self.state.stages = [StageState(stage.title, internal=stage is OUTPUT_STAGE) for stage in self.stages]
        self._seeds: list[dict[str, bytes]] = [{} for _ in self.stages]
        self._skipped: list[Skipped] = []
        self._output_tasks: list[OutputTask] = []
        self._llvm = ExitStack()
        self._will_compile = not self.plan.native and is_llvm_foreseen(
            self.plan.stages[0], settings.jit, sum(file_sizes(self.inputs))
        )
        with self._ending_llvm_on_error():
            if self._will_compile and settings.runner is None:
                self._start_llvm()  # It takes longer to load than all else before the first record.
            definitions = b"" if self.plan.native else pickled(self._users_objects(), definitions=True)
        self._launcher = Launcher(self._users_objects(), definitions, settings.workers)

    def _start_llvm(self) -> None:
        from engine.jit.backend.processes import started_ahead

        self._llvm.enter_context(started_ahead())

    @contextmanager
    def _ending_llvm_on_error(self) -> Iterator[None]:
        """End LLVM's process if the block fails. Once `run_here` has begun, that does so."""
        try:
            yield
        except BaseException:
            self._llvm.close()
            raise

    def _planned(self, has_streams: bool = True) -> JobPlan:
        """Plan the job. Until the input has been listed, it may have streams."""
        given = self.stages[: self._given_count]
        return plan_job(given, self.inputs, self._tasks_format, self.settings.runner is None, has_streams)

    def _users_objects(self) -> object:
        return self.stages, [input[1:] for input in self.inputs], self.format

    def prepare_workers(self, in_background: bool) -> None:
        """Take the script as it is now. Call this in the caller's thread, before the job starts any other."""
        if modules := self._launcher.random_modules():
            self._seeds = [draw_seeds(modules) for _ in self.stages]
        if self.settings.runner is not None:
            self._launcher.script_state()
        elif self._launcher.is_needed:
            may_stay = len(self.state.stages) == 1 and not needs_workers(self.settings, in_background)
            with self._ending_llvm_on_error():
                is_small = may_stay and are_files_up_to(self.inputs, SMALL_JOB_BYTES)
                self._launcher.prepare(is_small, self._will_compile)

    def detach(self) -> None:
        """Copy the job and make its paths absolute, so that nothing that the caller does later changes the answer."""
        stages, readers, self._tasks_format = unpickled(pickled(self._users_objects()))
        self.stages = [s._replace(files={name: absolute(path) for name, path in s.files.items()}) for s in stages]
        self.inputs = [
            with_absolute_paths(Input(input.path, *reader)) for input, reader in zip(self.inputs, readers, strict=True)
        ]
        self.output, self.plan = absolute(self.output), self._planned()
        self.settings = self.settings._replace(scratch=absolute(self.settings.scratch))

    def run_here(self, in_background: bool = False) -> Finished:
        """Run the job in the calling thread, which is not the user's if it is `in_background`."""
        with trying_to(OutputError, "write the job's files"), holding_interrupts(), ExitStack() as cleanup:
            cleanup.callback(self._launcher.close)
            cleanup.enter_context(self._llvm)
            return self._run_and_commit(cleanup, in_background)

    def _run_and_commit(self, cleanup: ExitStack, in_background: bool) -> Finished:
        folder: JobOutput | None = None
        if not isinstance(self.output, str | os.PathLike | None) and not hasattr(self.output, "write"):
            raise JobError(f"the output must be a path or a binary stream, not a {type(self.output).__name__}")
        if issubclass(type(self.output), io.TextIOBase):
            raise JobError("an output stream must take bytes; for standard output, pass sys.stdout.buffer")
        chosen = self.settings.scratch or os.environ.get("TMPDIR")
        if isinstance(self.output, str | os.PathLike) and not is_url(self.output):
            folder = local = OutputFolder(self.output, self.settings.overwrite)
            cleanup.callback(folder.clean_up)
            if chosen and Path(chosen).expanduser().resolve().is_relative_to(local.path):
                raise JobError("the scratch folder may not be inside the output", path=chosen)
        parent = chosen or (folder.root if folder else default_parent())
        scratch = TemporaryFolder(Path(parent).expanduser().absolute(), "scratch files (scratch=, --scratch)")
        unless_kept = cleanup.enter_context(ExitStack())
        unless_kept.callback(scratch.remove)
        unless_kept.callback(remove_large_files, scratch.path)
        if is_url(self.output):
            from engine.runtime.output.remote_output import RemoteOutput

            folder = RemoteOutput(self.output, self.settings.overwrite, scratch.path, self.state)
            cleanup.callback(folder.clean_up)
            folder.reserve()
        if self.output is None or folder is not None:
            destination = folder or Destination(scratch.path, "output")
        else:
            destination = StreamDestination(scratch.path, self.output)
        cleanup.callback(destination.close_file)

        try:
            with holding_interrupts(False):
                self._run_stages(destination, scratch.path, in_background)
                self._finish_output(destination, folder)
            files = folder.commit(self.format.marks_success) if folder else []
        except BaseException as error:
            self.state.stop(error)
            with suppress(Exception):  # The job's own error matters more.
                self.format.abort()
            raise
        show(skipped_notice(self._skipped, self.state.counters()))
        if not self._stores:
            return Finished(self.state, files, None, self._skipped, lambda: None)
        stored = destination.paths()
        unless_kept.pop_all()
        return Finished(self.state, files, stored, self._skipped, scratch.remove)

    def _run_stages(self, destination: Destination, scratch: Path, in_background: bool) -> None:
        side_files = [place_side_files(stage.files, scratch) for stage in self.stages]
        settings = self.settings
        runner: Runner = settings.runner or LocalRunner()
        earlier: Destination | None = None
        has_llvm = False
        try:
            splitting = split_inputs(self.plan.stages[0], [input.path for input in self.inputs], settings.split_size)
            if len(self.plan.stages) > self._given_count:
                self.plan = self._planned(splitting.has_streams())
                del self.stages[len(self.plan.stages) :], self.state.stages[len(self.plan.stages) :]
            if isinstance(destination, JobOutput):
                side_paths = [path for stage in self.stages for path in stage.files.values()]
                destination.check_holds_none_of([*splitting.paths(), *side_paths])
            for number, plan in enumerate(self.plan.stages):
                self.state.current = number
                if earlier is not None:
                    splitting = split_inputs(plan, [earlier.paths()], settings.split_size)
                parts = destination if plan is self.plan.stages[-1] else Destination(scratch, f"stage-{number}")
                plan = with_compiling(plan, settings, splitting.expected_bytes, has_llvm)._replace(
                    skips=settings.skip_errors > 0,
                    files=side_files[number],
                    folders=Folders(scratch, parts.root, destination.root),
                    working_folder=working_folder(),
                    seeds=self._seeds[number],
                )
                if is_llvm_wanted(plan) and self.settings.runner is None:
                    self._start_llvm()
                    has_llvm = True
                self.state.check()
                runner.run_stage(
                    StageRun(
                        plan,
                        splitting,
                        self.settings,
                        self.state,
                        self._launcher,
                        parts,
                        destination,
                        in_background,
                        self._skipped,
                        self._output_tasks,
                    )
                )
                for source in plan.sources:
                    source.format.check_whole_input(self.state.stages[number].counters)
                parts.close_file()
                if earlier is not None:
                    remove_tree(earlier.folder)
                earlier = parts
        except BaseException as error:
            self.state.stop(error)
            raise
        finally:
            with holding_interrupts():
                runner.end_job()
                self._llvm.close()

    def _finish_output(self, destination: Destination, folder: JobOutput | None) -> None:
        if sum(map(len, self.state.counters().values())) > MAX_COUNTERS + 100:  # The built-in ones come on top.
            raise JobError(f"a job may have at most {MAX_COUNTERS:,} counters; to count by data, yield pairs")
        self._skipped = list(in_order_with_lines(self._skipped))
        if folder is not None and self._skipped:
            folder.append(SKIPPED, json_lines(self._skipped))
        destination.close_file()
        self.state.check()
        if folder is not None and isinstance(self.format, TextOutputFormat):
            self.format.align_keyless_lines(self._output_tasks, folder.folder)
        with blaming("output format's commit"):
            self.format.commit(self._output_tasks)
