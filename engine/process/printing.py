"""Sends what users' code prints or logs to its task's log, and tasks' logs to standard error."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from engine.printable import printable_lines

_lock = threading.RLock()
_logs: dict[int, Callable[[str], None]] = {}  # Each thread that runs a task has that task's log here.
_make_room: Callable[[], AbstractContextManager[object]] = nullcontext


class _Diverted:
    """Stands in for sys.stdout or sys.stderr. Other threads' text goes where it went before."""

    def __init__(self, original: Any) -> None:
        self.original = original

    def write(self, text: str) -> int:
        log = _logs.get(threading.get_ident())
        if log is None:
            with _make_room():
                return int(self.original.write(text) or 0)
        log(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        in_task = threading.get_ident() in _logs
        return getattr(standard_error() if in_task else self.original, name)


# The stand-ins for standard output and error are kept, since print() in another thread may still use one, and older
# Pythons hold no reference to it meanwhile.
_stand_ins: list[_Diverted | None] = [None, None]


def _undiverted(stream: Any) -> Any:
    return stream.original if isinstance(stream, _Diverted) else stream


def standard_error() -> Any:
    """Return the user's own standard error, which may be None, and never its stand-in."""
    return _undiverted(sys.stderr)


def is_terminal(stream: Any) -> bool:
    try:
        return bool(stream.isatty())
    except (AttributeError, OSError, ValueError):
        return False


def _loggers() -> list[Any]:
    logging: Any = sys.modules.get("logging")
    root = getattr(logging, "root", None)
    if root is None:
        return []
    return [root, *(each for each in root.manager.loggerDict.copy().values() if isinstance(each, logging.Logger))]


def _place_stand_ins() -> None:
    """Put the stand-ins in place of the standard streams while anything needs them, and take them out after."""
    needed = bool(_logs) or _make_room is not nullcontext
    streams = [_undiverted(sys.stdout), standard_error()]
    placed = [
        _stand_in(number, stream) if needed and stream is not None else stream for number, stream in enumerate(streams)
    ]
    replace_standard_streams(placed)


def replace_standard_streams(placed: list[Any]) -> None:
    """Set standard output and error, for logging too."""
    streams = [_undiverted(sys.stdout), standard_error()]
    sys.stdout, sys.stderr = placed
    for logger in _loggers():  # A handler holds the stream that it was made with.
        for handler in logger.handlers:
            for stream, replacement in zip(streams, placed, strict=True):
                if stream is not None and stream is _undiverted(vars(handler).get("stream")):
                    handler.stream = replacement


def _stand_in(number: int, stream: Any) -> _Diverted:
    stand_in = _stand_ins[number]
    if stand_in is None or stand_in.original is not stream:
        stand_in = _stand_ins[number] = _Diverted(stream)
    return stand_in


@contextmanager
def diverted(log: Callable[[str], None]) -> Iterator[None]:
    """Send what this thread prints inside the block to `log`."""
    thread = threading.get_ident()
    with _lock:
        outer = _logs.get(thread)
        _logs[thread] = log
        _place_stand_ins()
    try:
        yield
    finally:
        with _lock:
            del _logs[thread]
            if outer is not None:
                _logs[thread] = outer
            _place_stand_ins()


def share_terminal(make_room: Callable[[], AbstractContextManager[object]] | None) -> None:
    """Have all that the program prints written inside `make_room()`, until this is called with None."""
    global _make_room
    with _lock:
        _make_room = make_room or nullcontext
        _place_stand_ins()


def show(text: str) -> None:
    """Write to the user's own standard error. A terminal gets no control characters."""
    stream = standard_error()
    if stream is not None and text:
        with suppress(OSError, ValueError), _make_room():  # A closed log is no reason to fail a job.
            stream.write(printable_lines(text) if is_terminal(stream) else text)
            stream.flush()


def _after_fork() -> None:
    """Leave the tasks' logs and the terminal's bars to the parent, whose other threads may have held their locks."""
    global _lock, _make_room
    _lock, _make_room = threading.RLock(), nullcontext
    was_in_task = threading.get_ident() in _logs
    _logs.clear()
    if was_in_task:
        _logs[threading.get_ident()] = show


os.register_at_fork(after_in_child=_after_fork)


def logging_levels() -> dict[str, int]:
    """Return the levels that this program has set, by logger, for a worker to take over."""
    levels = {logger.name: logger.level for logger in _loggers() if logger.level or logger.parent is None}
    return {} if levels == {"root": 30} else levels  # The default needs no import in the worker.


def set_logging_levels(levels: dict[str, int]) -> None:
    if levels:
        import logging

        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        if min(levels.values()) < logging.WARNING:  # With no handler, only warnings and errors would show.
            logging.basicConfig()
