"""What a job raises, and how other exceptions become that."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, TypeVar

_PACKAGE = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_NO_KEY: Any = object()
_MAX_DESCRIPTION_LENGTH = 2000
MAX_FRAMES = 20


class EngineError(Exception):
    """The base of the errors with which a job fails.

    message: what went wrong and what to do, without the place.
    stage, step: the stage of a pipeline, and the mapper or reducer in it, that failed.
    path, line, record: the file, the line from 1, and the record that were being read or written.

    All but `message` are None when they are not known.
    """

    stage: str | None = None
    """Which stage of a pipeline, as in "2 of 3 (its name)"."""
    step: str | None = None
    """The name of the mapper's or the reducer's function or class."""
    role: str | None = None
    """The part of the job that is blamed, such as "mapper"."""

    def __init__(self, message: str, *, path: str | None = None, line: int | None = None, record: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line
        self.record = record
        self.details = ""  # These lines follow the message. They may be the user's own frames.

    def __str__(self) -> str:
        place = [_printable(self.path)] if self.path is not None else []
        if self.line is not None:
            place.append(f"line {self.line}")
        code = [f"{kind} {name}" for kind, name in (("stage", self.stage), ("step", self.step)) if name]
        lines = [": ".join([*(", ".join(parts) for parts in (code, place) if parts), self.message])]
        if self.record is not None:
            lines.append(f"  record: {_brief(self.record)}")
        return "\n".join([*lines, self.details]).rstrip()


class JobError(EngineError, ValueError):
    """The job, or an option of its run, is described wrongly."""


class InputError(EngineError):
    """The input cannot be found or read."""


class OutputError(EngineError):
    """The output or the scratch data cannot be written."""


class TaskError(EngineError):
    """Users' code failed, or a task kept dying. The original exception, if there is one, is the `__cause__`."""


class Killed(TaskError):
    """A task's worker or outside program died, so another attempt may succeed."""


class Cancelled(EngineError):
    """The job was cancelled."""


class WrongYield(TypeError):
    """Users' code gave something other than pairs."""


E = TypeVar("E", bound=EngineError)

_ADVICE = {
    errno.ENOSPC: "free some space, or use another disk for the output or for scratch= (--scratch)",
    errno.EDQUOT: "free some of your quota, or use another disk for the output or for scratch= (--scratch)",
    errno.EFBIG: "raise the limit on file size (ulimit -f), or use another disk",
    errno.EMFILE: "raise the limit on open files (ulimit -n), or use fewer workers",
    errno.ENFILE: "close some other programs, or use fewer workers",
    errno.EACCES: "check its permissions and those of its folders",
    errno.EROFS: "choose a place that can be written",
}


def failed_to(kind: type[E], doing: str, error: OSError, path: str | os.PathLike[str] | None = None) -> E:
    """Turn a failed system call into an error of class `kind` that names the path and says what to do."""
    place = path if path is not None else error.filename
    advice = _ADVICE.get(error.errno or 0)
    explained = kind(
        f"cannot {doing}: {error.strerror or error}" + (f"; {advice}" if advice else ""),
        path=os.fsdecode(place) if isinstance(place, str | bytes | os.PathLike) else None,
    )
    explained.__cause__ = error
    return explained


@contextmanager
def trying_to(kind: type[EngineError], doing: str, path: str | os.PathLike[str] | None = None) -> Iterator[None]:
    """Raise what `failed_to` gives for an OSError in the block. A loop over records should use `except` instead."""
    try:
        yield
    except OSError as error:
        raise failed_to(kind, doing, error, path) from error


@contextmanager
def blaming(role: str) -> Iterator[None]:
    """Raise what `blame` gives for an exception in the block."""
    try:
        yield
    except Exception as error:
        raise blame(role, error)  # noqa: B904


def blame(role: str, error: BaseException, *, key: object = _NO_KEY) -> EngineError:
    """Return the error to raise for an exception that came out of users' code. An EngineError stays as it is."""
    if isinstance(error, EngineError):
        return error
    import traceback

    for_key = "" if key is _NO_KEY else f" on the key {_brief(key)}"
    cause = str(error) if isinstance(error, WrongYield) else describe(error)
    blamed = TaskError(f"the {role} failed{for_key}: {cause}{_advice(role, error)}")
    # Python turns a generator's StopIteration into a RuntimeError, which has none of the generator's frames.
    frames = _user_frames(_stop_iteration(error) or error)[-MAX_FRAMES:]
    blamed.details = "".join(line for frame in frames for line in traceback.format_tb(frame, 1))
    blamed.role, blamed.__cause__ = role, error
    return blamed


def _stop_iteration(error: BaseException) -> StopIteration | None:
    stop = error.__cause__ if type(error) is RuntimeError else error
    return stop if isinstance(stop, StopIteration) else None


def _advice(role: str, error: BaseException) -> str:
    """Return what to write instead, for the usual mistakes with a key's values."""
    import re

    if role not in ("reducer", "combiner"):
        return ""
    if _stop_iteration(error):
        return "; if a key may have no more values, write next(values, None)"
    if isinstance(error, TypeError | AttributeError) and re.search(r"\bValues\b|be .*a \W?sequence", describe(error)):
        return "; `values` is an iterator, so write list(values), or values.to_numpy() for an array of numbers"
    return ""


def describe(error: BaseException) -> str:
    """Return an exception's type and message, cut to a bounded length."""
    try:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # A user's own `__str__` failed.
        return type(error).__name__
    return text if len(text) <= _MAX_DESCRIPTION_LENGTH else text[:_MAX_DESCRIPTION_LENGTH] + "..."


def is_standard_library(file: str) -> bool:
    """Whether code from that file comes with Python."""
    return file.startswith((_STANDARD_LIBRARY, "<frozen ")) and "site-packages" not in file


def _entries(error: BaseException) -> list[TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def _user_frames(error: BaseException) -> list[TracebackType]:
    """Return the error's traceback entries in users' code, and in the standard library where that code called it."""
    frames, is_users = [], False
    for entry in _entries(error):
        code = entry.tb_frame.f_code
        if not is_standard_library(code.co_filename):
            is_users = not (code.co_filename.startswith(_PACKAGE) or code.co_name.startswith("engine."))
        if is_users:
            frames.append(entry)
    return frames


def telling_frames(error: BaseException) -> list[TracebackType]:
    """Return the traceback entries of a cause that are worth showing: the user's, or else the one that raised it."""
    is_explained = isinstance(error, EngineError | OSError) or error.__cause__ is not None
    return _user_frames(error) or ([] if is_explained else _entries(error)[-1:])


class ShortTracebacks:
    """Takes the engine's frames out of an EngineError that leaves the block, and out of its causes.

    It is a class because `contextlib.contextmanager` would put the traceback back.
    """

    def __enter__(self) -> None:
        self._callers_error = sys.exception()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, EngineError):
            return
        error.__traceback__ = None
        if isinstance(error, InputError | OutputError) and isinstance(error.__cause__, OSError):
            # The message has said it all, and a remote store's libraries would add pages.
            error.__cause__.__traceback__, error.__cause__.__suppress_context__ = None, True
        seen = {id(error), id(self._callers_error)}
        cause = error.__cause__ or error.__context__
        while cause is not None and id(cause) not in seen:
            seen.add(id(cause))
            kept = None
            for entry in reversed(telling_frames(cause)):
                kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
            cause.with_traceback(kept)
            cause = cause.__cause__ or cause.__context__


def _brief(value: object) -> str:
    try:
        text = repr(value[:200] if isinstance(value, str | bytes) else value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= 200 else text[:200] + "..."


def _printable(path: str) -> str:
    return path if path.isprintable() else repr(path)
