"""Carries a task's error from its worker to the driver, with its chain of causes and their classes."""

import pickle
import traceback
from typing import Any

from engine._core.pickles import pickling
from engine.errors import MAX_FRAMES, EngineError, describe, telling_frames

_MAX_CAUSES = 10


def portable(error: EngineError) -> tuple[Any, Any]:
    """What gives the error and its cause, or None, once it has been pickled and loaded."""
    cause = error.__cause__
    return _Carried(error, 0), None if cause is None else _Carried(cause, _MAX_CAUSES)


class _Carried:
    """It is unpickled as a copy of the exception, with up to `depth` of those that led to it.

    Pickle alone drops causes, and calls the class with `args`, which suits no `__init__` with parameters of its own.
    """

    def __init__(self, error: BaseException, depth: int) -> None:
        self._error, self._depth = error, depth

    def __reduce__(self) -> tuple[Any, ...]:
        error = self._error
        is_cause = error.__suppress_context__
        earlier = error.__cause__ if is_cause else error.__context__
        carried = _Carried(earlier, self._depth - 1) if earlier is not None and self._depth else None
        frames = telling_frames(error)[-MAX_FRAMES:] if self._depth else []
        shown = "".join(line for frame in frames for line in traceback.format_tb(frame, 1)).rstrip()
        return _linked, (_copy(error), carried, is_cause, shown)


def _linked(error: BaseException, earlier: BaseException | None, is_cause: bool, frames: str) -> BaseException:
    # Setting the attribute in the usual way would fail on a frozen dataclass.
    BaseException.__setattr__(error, "__cause__" if is_cause else "__context__", earlier)
    if frames:
        vars(error).setdefault("__notes__", []).append(f"In the worker process:\n{frames}")
    return error


def _copy(error: BaseException) -> object:
    """The most faithful stand-in for it that survives pickling."""
    loaded = _reloaded(error)
    if type(loaded) is type(error) and describe(loaded) == describe(error):
        return error
    rebuilt = _Rebuilt(error)
    return rebuilt if _reloaded(rebuilt) is not None else RuntimeError(describe(error))


class _Rebuilt:
    """It is unpickled as the exception, without a call of its `__init__`. What cannot be pickled becomes its repr."""

    def __init__(self, error: BaseException) -> None:
        attributes = dict(vars(error))
        if isinstance(error, OSError):
            fields = {name: getattr(error, name) for name in ("errno", "strerror", "filename")}
            attributes |= {name: value for name, value in fields.items() if value is not None}
        arguments = tuple(map(_or_repr, error.args))
        if isinstance(error, BaseExceptionGroup):
            arguments = error.message, [_Carried(member, 1) for member in error.exceptions]
        self._parts = type(error), arguments, {name: _or_repr(value) for name, value in attributes.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self._parts


def _rebuild(cls: type[BaseException], arguments: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    error = cls.__new__(cls, *arguments)
    for name, value in {"args": arguments, **attributes}.items():
        BaseException.__setattr__(error, name, value)
    return error


def _or_repr(value: object) -> object:
    return value if value is None or _reloaded(value) is not None else repr(value)


def _reloaded(value: object) -> Any:
    """What pickling and loading make of it, or None if either fails."""
    try:
        return pickle.loads(pickling.dumps(value))
    except Exception:
        return None
