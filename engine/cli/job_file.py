"""Loads the job of a user's Python file, for `run` and `task`."""

import os
import sys
import traceback
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from engine.cli.parameters import arguments_for
from engine.errors import EngineError, JobError, describe, trying_to
from engine.job import Pipeline

MODULE = "__job__"
"""The file's `__name__`. It is the same in every process, so that a pickle can name the file's classes."""


def add_job_file(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.py", help="defines `job`: a Job, or a function that returns one")
    parser.add_argument(
        "-p", "--param", action="append", default=[], metavar="NAME=VALUE", help="an argument for that function"
    )


def load_job(path: str, settings: Sequence[str]) -> Pipeline[Any, Any]:
    """Run the file, with its folder first on the import path as for a script, and return its job."""
    with trying_to(JobError, "read the job file", path), open(path, "rb") as file:
        source = file.read()
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = location = os.path.abspath(path)
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    with _blaming(path, location):
        exec(compile(source, location, "exec"), vars(module))

    if "job" not in vars(module):
        raise JobError("the file defines no `job`; write `job = Job(...)`, or a function that returns one", path=path)
    job = module.job
    if callable(job):
        with _blaming(path, location):
            job = _called(job, settings)
    elif settings:
        raise JobError("its `job` takes no parameters; to give it some, make it a function", path=path)
    if not isinstance(job, Pipeline):
        raise JobError(f"`job` must be a Job or a function that returns one, but it gave {job!r:.80}", path=path)
    return job


def _called(function: Callable[..., object], settings: Sequence[str]) -> object:
    arguments = arguments_for(function, settings)
    return function(*arguments.args, **arguments.kwargs)


@contextmanager
def _blaming(path: str, location: str) -> Iterator[None]:
    """Turns an exception into one message with the last line of the file that it passed through."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, SyntaxError) and error.filename == location:
            line, text, message = error.lineno, error.text, f"{type(error).__name__}: {error.msg}"
        else:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == location]
            line, text = (frames[-1].lineno, frames[-1].line) if frames else (None, None)
            message = str(error) if isinstance(error, EngineError) else describe(error)
        blamed = JobError(message, path=path, line=line)
        blamed.details = f"    {(text or '').strip():.200}"
        raise blamed from error
