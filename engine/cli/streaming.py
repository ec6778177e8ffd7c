"""Run a Hadoop Streaming job."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from engine.errors import EngineError, InputError, JobError, OutputError
from engine.plan.settings import RunOptions
from engine.process.printing import show
from engine.process.signals import clean_termination, holding_interrupts
from engine.programs.orphans import ending_orphans
from engine.programs.task_variables import file_uri
from engine.storage.scratch import TemporaryFolder, default_parent
from engine.storage.urls import is_url
from engine.streaming.configuration import Configuration
from engine.streaming.counters import counter_text
from engine.streaming.flags import Flags, parse_flags, usage
from engine.streaming.inputs import HadoopInput, format_name, list_input
from engine.streaming.paths import comma_list, path_of
from engine.streaming.translation import Translation, settings_of

_BAD_PATH_STATUS = 5
"""Hadoop's exit status for an output that exists and for input that cannot be listed."""


def main(argv: Sequence[str]) -> int:
    flags = parse_flags(argv)
    if flags["help"] or flags["info"] or flags["h"]:
        print(usage())
        return 0
    for required in ("input", "output"):
        if not flags[required]:
            raise JobError(f"-{required} is required\n{usage()}")
    settings = settings_of(flags)
    reader = format_name(flags, settings)
    paths = [path_of(path) for word in flags["input"] for path in comma_list(word)]
    output = path_of(flags["output"][0])
    for path in (*paths, output):
        settings.check_store(path)
    try:
        if _exists(output):
            raise OutputError("the output already exists; remove it, or choose another", path=output)
        files = list_input(paths, settings)
    except (InputError, OutputError) as error:
        show(f"mrengine: {error}\n")
        return _BAD_PATH_STATUS
    input = HadoopInput(reader, files, settings)
    settings["mapreduce.job.maps"] = len(input.listed)
    settings["mapreduce.input.fileinputformat.inputdir"] = ",".join(map(file_uri, paths))
    settings["mapreduce.output.fileoutputformat.outputdir"] = file_uri(output)

    with clean_termination(), holding_interrupts(), ExitStack() as cleanup:
        folder = TemporaryFolder(_scratch_parent(flags, output), "the tasks' files (-scratch)")
        cleanup.callback(folder.remove)
        cleanup.enter_context(ending_orphans())
        cleanup.enter_context(holding_interrupts(False))  # Signals wait only while the folder is made and removed.
        try:
            job = Translation(flags, settings, input, folder.path).job()
        except OSError as error:
            raise EngineError(f"cannot make the tasks' working directory: {error}") from error
        if flags["verbose"]:
            print("".join(f"STREAM: {name}={value!r}\n" for name, value in sorted(settings.items().items())), end="")
        options = _run_options(flags, settings)
        if master := flags.one("spark"):
            from engine.runtime.spark.session import connected

            options["runner"] = cleanup.enter_context(connected(master, options["memory"]))
        result = job.run(paths, output, **options)
    if not flags["quiet"]:
        show(counter_text(result.counters, input.listed, settings.number("mapreduce.job.reduces")))
    return 0


def _exists(output: str) -> bool:
    if not is_url(output):
        return os.path.lexists(output)
    from engine.storage.store import Store

    return Store(output, OutputError, "write the output").entry(output) is not None


def _scratch_parent(flags: Flags, output: str) -> Path:
    if chosen := flags.one("scratch") or os.environ.get("TMPDIR"):
        return Path(chosen).absolute()
    return default_parent() if is_url(output) else next(filter(Path.is_dir, Path(output).absolute().parents))


def _run_options(flags: Flags, settings: Configuration) -> RunOptions:
    workers = flags.one("workers")
    if workers is not None and not workers.isdecimal():
        raise JobError(f"-workers must be a whole number, not {workers!r}")
    count, timeout = None if workers is None else int(workers), "mapreduce.task.timeout"
    watched = count != 0 or timeout in settings  # With no workers nothing can end a task, so the default lapses.
    return {
        "workers": count,
        "memory": flags.one("memory"),
        "scratch": flags.one("scratch"),
        "attempts": min(settings.number(f"mapreduce.{side}.maxattempts", 1) for side in ("map", "reduce")),
        "task_timeout": watched * settings.number(timeout) / 1000 or None,
        "progress": not flags["quiet"],
    }
