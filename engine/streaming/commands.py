"""A Command that follows a job's settings."""

import os
from typing import NamedTuple

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import JobError
from engine.formats.text._writer import TextWriter
from engine.lib.command import Command, Write
from engine.programs._pipes import FrameReader, FrameWriter, LineReader, LineWriter, PairReader
from engine.programs.task_variables import task_variables
from engine.programs.work_folders import WorkFolders
from engine.runtime.tasks.task import TaskContext
from engine.streaming.configuration import Configuration
from engine.streaming.kinds import MODES, Kinds, recoded


class Pipe(NamedTuple):
    """How pairs look on one of a program's pipes."""

    mode: str
    separator: bytes
    key_fields: int = 1

    @classmethod
    def of(cls, settings: Configuration, side: str, end: str) -> "Pipe":
        """`side` is "map" or "reduce", and `end` is "input" or "output"."""
        name = f"stream.{side}.{end}"
        mode = settings[name].strip().lower()
        if mode not in MODES:
            raise JobError(f"{name} (-io) cannot be {settings[name]!r}; there are {', '.join(MODES)}")
        if end == "input":
            return cls(mode, settings.data(f"{name}.field.separator"))
        fields = min(settings.number(f"stream.num.{side}.output.key.fields", 1), 1 << 30)
        return cls(mode, settings.separator(f"{name}.field.separator"), fields)

    @property
    def form(self) -> str:
        return MODES[self.mode][0]

    @property
    def kinds(self) -> Kinds:
        return MODES[self.mode][1]


class Surroundings(NamedTuple):
    folders: WorkFolders | None
    """The working directories. On a cluster this is None, and each task makes its own from the side files."""
    inherited: dict[str, str]
    """This process's environment, and the settings."""
    chosen: dict[str, str]
    """The variables that the user set for the programs."""


class StreamCommand(Command):
    """A streaming job's program. `given` has the kinds of its input pairs, or is None if they need no recoding."""

    def __init__(
        self,
        command: Command,
        input: Pipe,
        output: Pipe,
        given: Kinds | None,
        ignores_key: bool,
        surroundings: Surroundings,
        settings: Configuration,
    ) -> None:
        check = settings.is_on("stream.non.zero.exit.is.failure")
        super().__init__(command.argv, env=surroundings.chosen, check=check)
        self.shown, self._report_prefix = command.shown, settings.data("stream.stderr.reporter.prefix")
        self.input, self.output, self._given, self._ignores_key = input, output, given, ignores_key
        self._surroundings = surroundings

    def _input_sink(self, write: Write, context: Context) -> Sink:
        meter, mode = context.meter, self.input.mode
        sink: Sink
        if mode in ("rawbytes", "typedbytes"):
            sink = FrameWriter(meter, write, mode == "rawbytes")
        else:
            sink = TextWriter(meter, write, self.input.separator, True)
            if self._ignores_key or mode == "keyonlytext":
                sink = LineWriter(meter, write, sink, not self._ignores_key, self._ignores_key)
        if self._given is None or (mode == "keyonlytext" and self._given.key == "Text"):
            return sink
        return recoded(self._given, self.input.form, sink)

    def _output_reader(self, out: Sink) -> PairReader:
        mode, separator, key_fields = self.output
        if mode in ("rawbytes", "typedbytes"):
            return FrameReader(out, mode == "typedbytes")
        return LineReader(out, separator, key_fields if mode == "text" else 0, None, self._is_combiner)

    def _work_folders(self, context: TaskContext) -> WorkFolders:
        return self._surroundings.folders or super()._work_folders(context)

    def _environment(self, context: Context, folder_variables: dict[str, str]) -> dict[str, str]:
        folders, inherited, _ = self._surroundings
        own = os.environ if folders is None else {}
        return {**own, **inherited, **task_variables(context), **folder_variables, **self.env}
