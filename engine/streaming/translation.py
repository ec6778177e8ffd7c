"""Flags and settings as a Job."""

import os
import re
from pathlib import Path
from typing import Any

from engine.errors import JobError
from engine.job import Job, JobOptions
from engine.lib.command import Command
from engine.mapper import Chain, parts_of
from engine.programs.launch import find_program, launch_for, split_command
from engine.programs.work_folders import WorkFolders
from engine.streaming.builtin_steps import Aggregate, SelectingReducer, SizingMapper, field_selection
from engine.streaming.classes import class_named, looks_like_class
from engine.streaming.commands import Pipe, StreamCommand, Surroundings
from engine.streaming.configuration import Configuration
from engine.streaming.flags import Flags, warn
from engine.streaming.inputs import HadoopInput
from engine.streaming.kinds import TEXTS, TYPED, Kinds
from engine.streaming.outputs import HadoopOutput
from engine.streaming.paths import shown
from engine.streaming.shipping import ship

_ROLES = ("mapper", "combiner", "reducer")
_IDENTITY = {"IdentityMapper", "IdentityReducer", "ValueAggregatorCombiner"}


def settings_of(flags: Flags) -> Configuration:
    """Return the job's settings, with what the flags set on top."""
    if not re.fullmatch(r"file:/*|local", flags.one("fs") or "local"):
        raise JobError(f"-fs {shown(flags['fs'][0])} is not supported; leave it out, and give each path as a full URL")
    if flags.one("jt") not in (None, "local"):
        raise JobError(f"-jt {flags.one('jt')} is not supported; jobs run on this machine, as with -jt local")
    settings = Configuration(flags)
    if (mode := flags.one("io")) is not None:
        for pipe in ("map.input", "map.output", "reduce.input", "reduce.output"):
            settings[f"stream.{pipe}"] = mode
    if (count := flags.one("numReduceTasks")) is not None:
        settings["mapreduce.job.reduces"] = count
    if flags.one("reducer") == "NONE":
        settings["mapreduce.job.reduces"] = 0
    return settings


class Translation:
    """Ships the job's files into `folder`, and checks that its programs can be started."""

    def __init__(self, flags: Flags, settings: Configuration, input: HadoopInput, folder: Path) -> None:
        self._flags, self._settings, self._input = flags, settings, input
        self._texts = {role: flags.one(role) or settings[f"mapred.{role}.class"] for role in _ROLES}
        self._shipped = shipped = ship(flags, settings, folder / "shipped")
        words = [word for text in self._texts.values() for word in split_command(text)]
        assignments = [*flags["cmdenv"], *flags["D"], *flags["jobconf"]]
        words += [assignment.partition("=")[2] for assignment in assignments]
        self._folders = WorkFolders(folder / "work", os.getcwd(), shipped, words)
        self._inherited = dict(os.environ) | settings.variables()

    def job(self) -> Job[Any, Any]:
        settings, flags = self._settings, self._flags
        partitions = settings.number("mapreduce.job.reduces")
        format = flags.one("outputformat") or settings["mapred.output.format.class"] or "TextOutputFormat"
        format = class_named(format, "output format")
        mapper, kinds = self._mapper(straight_to_text=not partitions and format == "TextOutputFormat")
        options: JobOptions = {"input_format": self._input, "name": settings["mapreduce.job.name"] or "streaming"}
        if flags["spark"]:
            options["files"] = self._shipped
        reducer = None
        if partitions:
            if not isinstance(mapper, Command):  # A Command counts its own bytes.
                mapper = Chain([*parts_of(mapper), SizingMapper(kinds)])
            options |= self._shuffle(kinds)
            options |= {"partitions": partitions, "sort_values": True, "combiner": self._combiner(kinds)}
            reducer, kinds = self._reducer(kinds)
        else:
            options["map_only"] = True
        options["output_format"] = HadoopOutput(format, kinds, settings, bool(flags["lazyOutput"]), not partitions)
        return Job(mapper, reducer, **options)

    def _step(self, role: str) -> Command | str | None:
        """Return a role's program, the short name of its class, or None for the identity."""
        text = self._texts[role]
        if not text:
            return None
        if role == "reducer" and text.lower() == "aggregate":
            return "ValueAggregatorReducer"
        command = Command(text)
        if os.path.normpath(command.argv[0]) in map(os.path.normpath, self._flags["file"]):
            command.argv[0] = os.path.basename(command.argv[0])
        search_path = self._surroundings(role).chosen.get("PATH", self._inherited.get("PATH", os.defpath))
        with self._folders.lend() as (folder, _, _):
            if looks_like_class(text, role) and not find_program(command.argv[0], folder, search_path):
                name = class_named(text, role)
                return None if name in _IDENTITY else name
            try:
                launch_for(self._folders.located(command.argv), folder, search_path)
            except JobError as error:
                raise JobError(f"the {role} `{text}` cannot be started: {error}") from None
        return command

    def _surroundings(self, role: str) -> Surroundings:
        settings, name = self._settings, "mapreduce.reduce.env" if role == "reducer" else "mapreduce.map.env"
        listed = re.split(r",\s*(?=\w+=)", settings[name] or settings["mapred.child.env"])
        listed += [f"{key.removeprefix(name + '.')}={value}" for key, value in settings.starting(name + ".").items()]
        words = [*map(os.path.expandvars, filter(None, listed)), *settings["stream.addenvironment"].split()]
        chosen = {}
        for variable, equals, value in (word.partition("=") for word in [*words, *self._flags["cmdenv"]]):
            if not (variable and equals):
                raise JobError(
                    f"an environment variable (-cmdenv) must be NAME=VALUE, not {variable + equals + value!r}"
                )
            chosen[variable] = value
        if self._flags["spark"]:  # An executor has an environment of its own.
            return Surroundings(None, settings.variables(), chosen)
        return Surroundings(self._folders, self._inherited, chosen)

    def _mapper(self, straight_to_text: bool) -> tuple[Any, Kinds]:
        settings, input, step = self._settings, self._input, self._step("mapper")
        if step is None and straight_to_text:
            input.form = "IN_FILE"
            return None, TEXTS
        if step is None:
            return None, input.kinds()
        ignores_key = input.name == "TextInputFormat"
        if isinstance(step, str):
            input.form = None if ignores_key else "AS_TEXT"
            return field_selection(settings, "map", with_key=not ignores_key), TEXTS
        if "stream.map.input.ignoreKey" in settings:
            ignores_key = settings.is_on("stream.map.input.ignoreKey")
        reads, prints = Pipe.of(settings, "map", "input"), Pipe.of(settings, "map", "output")
        input.form = reads.form
        surroundings = self._surroundings("mapper")
        return StreamCommand(step, reads, prints, None, ignores_key, surroundings, settings), prints.kinds

    def _combiner(self, given: Kinds) -> StreamCommand | None:
        settings = self._settings
        step = None if self._step("reducer") == "ValueAggregatorReducer" else self._step("combiner")
        if not isinstance(step, Command):
            return None
        mapped, prints = Pipe.of(settings, "map", "output"), Pipe.of(settings, "reduce", "output")
        if mapped.kinds != given:
            raise JobError(f"a combiner's output could not be read as the mapper's classes, {' and '.join(given)}")
        # Its output stands for the mapper's, so its keys have as many fields.
        prints = mapped if mapped.separator == prints.separator else prints._replace(mode=mapped.mode)
        reads = Pipe.of(settings, "reduce", "input")
        return StreamCommand(step, reads, prints, given, False, self._surroundings("combiner"), settings)

    def _reducer(self, given: Kinds) -> tuple[Any, Kinds]:
        settings, step = self._settings, self._step("reducer")
        if step is None:
            return None, given
        if isinstance(step, str):
            return Aggregate(given) if step == "ValueAggregatorReducer" else SelectingReducer(given, settings), TEXTS
        reads, prints = Pipe.of(settings, "reduce", "input"), Pipe.of(settings, "reduce", "output")
        return StreamCommand(step, reads, prints, given, False, self._surroundings("reducer"), settings), prints.kinds

    def _shuffle(self, kinds: Kinds) -> JobOptions:
        settings = self._settings
        partitioner = self._flags.one("partitioner") or settings["mapred.partitioner.class"] or "HashPartitioner"
        partition_by = settings["mapreduce.partition.keypartitioner.options"]
        if settings["num.key.fields.for.partition"] and (count := settings.number("num.key.fields.for.partition")):
            partition_by = f"-k1,{count}"
        partitions_by_fields = class_named(partitioner, "partitioner") == "KeyFieldBasedPartitioner"
        if partition_by and not partitions_by_fields:
            warn("the key partitioner options have no effect without -partitioner KeyFieldBasedPartitioner")
        sort_by = settings["mapreduce.partition.keycomparator.options"].strip()
        comparator = settings["mapreduce.job.output.key.comparator.class"] or "KeyFieldBasedComparator"
        sorts_by_fields = class_named(comparator, "comparator") == "KeyFieldBasedComparator" and sort_by
        options: JobOptions = {}
        if not (partitions_by_fields or sorts_by_fields):
            return options
        from engine.streaming.key_specs import KeyFieldOrder, KeyFieldPartitioner

        if kinds.key in (TYPED, "BytesWritable"):
            raise JobError(f"KeyFieldBasedPartitioner and KeyFieldBasedComparator need text keys, not {kinds.key}")
        separator = settings.separator("mapreduce.map.output.key.field.separator")
        if partitions_by_fields:
            options["partitioner"] = KeyFieldPartitioner(partition_by, separator)
        if sorts_by_fields:
            options["sort_key"] = KeyFieldOrder(sort_by, separator)  # type: ignore[typeddict-item]
        return options
