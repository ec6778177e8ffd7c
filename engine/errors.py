"""What a job raises, and how other exceptions become that."""

import errno
import os
from typing import Any, TypeVar

_PACKAGE = os.path.dirname(__file__) + os.sep
_NO_KEY: Any = object()


class EngineError(Exception):
    """A job failed. `path`, `line` and `record` say where, and are None when that is not known."""

    def __init__(self, message: str, *, path: str | None = None, line: int | None = None, record: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line
        self.record = record
        self.details = ""  # lines to show after the message, such as the user's own frames

    def __str__(self) -> str:
        place = [_printable(self.path)] if self.path is not None else []
        if self.line is not None:
            place.append(f"line {self.line}")
        lines = [f"{', '.join(place)}: {self.message}" if place else self.message]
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


def explain(kind: type[E], doing: str, error: OSError, path: str | os.PathLike[str] | None = None) -> E:
    """A failed system call as an error that names the path and what to do."""
    place = path if path is not None else error.filename
    advice = _ADVICE.get(error.errno or 0)
    explained = kind(
        f"cannot {doing}: {error.strerror or error}" + (f"; {advice}" if advice else ""),
        path=os.fsdecode(place) if isinstance(place, str | bytes | os.PathLike) else None,
    )
    explained.__cause__ = error
    return explained


def blame(role: str, error: BaseException, *, key: object = _NO_KEY) -> EngineError:
    """What to raise for an exception that came out of users' code. The engine's own errors pass through."""
    if isinstance(error, EngineError):
        return error
    import traceback

    for_key = "" if key is _NO_KEY else f" on the key {_brief(key)}"
    cause = str(error) if isinstance(error, WrongYield) else describe(error)
    blamed = TaskError(f"the {role} failed{for_key}: {cause}")
    frames = traceback.extract_tb(error.__traceback__)
    users = [f for f in frames if not (f.filename.startswith(_PACKAGE) or f.name.startswith("engine."))]
    blamed.details = "".join(traceback.format_list(users[-20:]))
    blamed.__cause__ = error
    return blamed


def describe(error: BaseException) -> str:
    """An exception's type and message."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _brief(value: object) -> str:
    try:
        text = repr(value[:200] if isinstance(value, str | bytes) else value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= 200 else text[:200] + "..."


def _printable(path: str) -> str:
    return path if path.isprintable() else repr(path)
