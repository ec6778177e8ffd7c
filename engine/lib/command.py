"""An outside program as a mapper, a combiner or a reducer."""

import codecs
import os
import shlex
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from typing import Any, Self
from zlib import crc32

from engine._core.sinks.relay import Relay
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import JobError, Killed, TaskError
from engine.formats.text._writer import TextWriter
from engine.mapper import SinkMapper
from engine.programs._pipes import BadOutput, LineReader, LineWriter, PairReader
from engine.programs.child import Child
from engine.programs.launch import launch_for, split_command
from engine.programs.reports import Reports
from engine.programs.task_context import ReportingContext
from engine.programs.task_variables import task_variables
from engine.programs.work_folders import WorkFolders
from engine.reducer import SinkReducer
from engine.runtime.tasks.task import TaskContext
from engine.traits import RunsAs, Traits

Write = Callable[[memoryview], object]


class Command(SinkMapper[Any, Any, Any, Any], SinkReducer[Any, Any, Any, Any]):
    """A mapper, a combiner or a reducer that runs a program and talks to it in lines, as Hadoop Streaming does.

    The program runs once for each split or partition. It reads a text file's lines as they are, and other pairs as key,
    separator, value. It runs in a private folder, with copies of the job's side files, of what it names and of small
    files nearby. What it writes there is dropped, so a file that is to last needs an absolute path.

    command: a list of arguments, or a string in which spaces separate them and quotes enclose them. There is no shell.
    separator: what stands between fields, in both directions. Default: a tab.
    key_fields: how many fields of a printed line are the key. With 0 the line is the key and the value None. Default:
        1.
    text: whether printed keys and values are str, decoded as UTF-8, and not bytes. Default: True.
    errors: what to do with undecodable bytes, as for `open()`. Default: "strict".
    raw: whether to send a field that would forge a line or a column. Default: that is an error.
    env: variables to add to the program's environment. Default: none.
    check: whether a status other than 0 fails the job. Default: True.
    """

    __mrengine_traits__ = Traits(
        RunsAs.PROGRAM, "fed through pipes", per_split=True, finishes_each_record=False, parallel=False
    )
    _is_combiner = False
    _report_prefix = b"reporter:"

    def __init__(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        separator: str | bytes = "\t",
        key_fields: int = 1,
        text: bool = True,
        errors: str = "strict",
        raw: bool = False,
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> None:
        self.argv = split_command(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        self.shown = command if isinstance(command, str) else shlex.join(self.argv)
        self.separator = separator.encode("utf-8", "surrogateescape") if isinstance(separator, str) else separator
        if not self.argv:
            raise JobError("the command is empty")
        if not self.separator:
            raise JobError("the separator is empty")
        if not isinstance(key_fields, int) or not 0 <= key_fields < 1 << 31:
            raise JobError(f"key_fields must be a whole number, 0 or more, not {key_fields!r}")
        try:
            codecs.lookup_error(errors)
        except LookupError as error:
            raise JobError(str(error)) from None
        self.key_fields, self.errors, self.raw = key_fields, errors if text else None, raw
        self.env, self.check = dict(env or {}), check

    def __mrengine_combiner__(self) -> Self:
        combiner = copy(self)
        combiner._is_combiner = True
        return combiner

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        run = _Run(self, out, context)
        return Relay(context.meter, run.start, run.finish, run.stop)

    def _input_sink(self, write: Write, context: Context) -> Sink:
        """Return the sink that turns pairs into the program's input."""
        advice = f"escape it before it reaches `{self.shown}`, or use Command(..., raw=True) to send it as it is"
        pairs = TextWriter(context.meter, write, self.separator, self.raw, advice)
        return LineWriter(context.meter, write, pairs, True, True)

    def _output_reader(self, out: Sink) -> PairReader:
        """Return the reader that turns the program's output into pairs."""
        return LineReader(out, self.separator, self.key_fields, self.errors, self._is_combiner)

    def _work_folders(self, context: TaskContext) -> WorkFolders:
        """Return the lender of working directories. The job's side files are in them by name."""
        files = {name: str(path) for name, path in context.plan.files.items() if os.sep not in name}
        words = [*self.argv, *self.env.values()]
        identity = crc32(ascii((files, words)).encode())  # This number is the same in every worker.
        root = context.plan.folders.scratch / f"command-{identity}"
        # A working folder that has been deleted has no name.
        return WorkFolders(root, context.working_folder or "/deleted", files, words)

    def _environment(self, context: Context, folder_variables: dict[str, str]) -> dict[str, str]:
        """Return the environment of one run of the program."""
        return os.environ | task_variables(context) | folder_variables | self.env


class _Run:
    def __init__(self, command: Command, out: Sink, context: Context) -> None:
        self._command, self._context = command, context
        self._role = "combiner" if command._is_combiner else "mapper" if context.partition is None else "reducer"
        self._pairs = command._output_reader(out)
        self._reports = Reports(context, command._report_prefix)
        self._child = Child(context.meter, self._pairs, self._reports)
        self._writer = command._input_sink(self._write, context)
        self._cleanup = ExitStack()
        self._status: int | None = None
        self._left_out: list[str] = []

    def start(self) -> Sink:
        try:
            argv, folder, folder_variables = self._enter_folder()
            environment = self._command._environment(self._context, folder_variables)
            self._cleanup.callback(self._child.stop)
            program, arguments = launch_for(argv, folder, environment.get("PATH", os.defpath))
            self._child.start(program, arguments, folder, environment)
        except (OSError, ValueError) as error:
            self.stop()
            raise self._failure(f"cannot be started: {getattr(error, 'strerror', None) or error}") from error
        return self._writer

    def _enter_folder(self) -> tuple[list[str], str, dict[str, str]]:
        """Return the command's arguments, its working directory, and the variables that name its folders."""
        command, context = self._command, self._context
        if (isinstance(context, ReportingContext) and not context.plan.files) or not isinstance(context, TaskContext):
            return command.argv, os.getcwd(), {}  # Whatever runs `mrengine task` has chosen the folder.
        folders = command._work_folders(context)
        folder, temporary, self._left_out = self._cleanup.enter_context(folders.lend())
        return folders.located(command.argv), folder, {"PWD": folder, "TMPDIR": temporary}

    def _write(self, data: memoryview) -> None:
        try:
            if self._status is None and not self._child.write(data):
                # The status is taken now, since the program may have failed. If not, the rest of its input is only
                # counted.
                self._wait()
        except BadOutput as error:
            raise self._failure(f"printed {error}") from None

    def _wait(self) -> None:
        self._status = status = self._child.finish()
        if status < 0 and self._command.check:
            raise self._failure(f"was killed by signal {-status} ({signal.strsignal(-status)})", Killed)
        if status and self._command.check:
            raise self._failure(f"failed with exit status {status}")
        self._pairs.finish()
        if self._child.abandoned_output:
            self._context.log(f"mrengine: warning: killed what `{self._command.shown}` left holding its output\n")

    def finish(self, received: int) -> None:
        try:
            if not received:
                if self._role == "reducer":
                    self._pairs.drop_rest()
                self.start()
            self._writer.close()
            if self._status is None:
                self._wait()
        except BadOutput as error:
            raise self._failure(f"printed {error}") from None
        finally:
            self.stop()
        if self._role == "mapper" and isinstance(self._context, TaskContext) and not self._context.plan.map_only:
            self._context.built_in["MAP_OUTPUT_BYTES"] += self._pairs.stored_bytes

    def stop(self) -> None:
        self._cleanup.close()

    def _failure(self, what: str, kind: type[TaskError] = TaskError) -> TaskError:
        context = self._context
        whose = "" if context.partition is None else f" of partition {context.partition}"
        path = getattr(context.split, "path", None)
        error = kind(f"the {self._role} `{self._command.shown}`{whose} {what}", path=path and str(path))
        error.details = self._reports.last_lines()
        if self._left_out:
            names = ", ".join(map(repr, self._left_out[:5]))
            advice = f"  too large for its working directory unless shipped (-files, files=): {names}"
            error.details = "\n".join(filter(None, [error.details, advice]))
        return error
