"""Sends what users' code prints to its task's log, when the task runs in the calling process."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_lock = threading.Lock()
_logs: dict[int, Callable[[str], None]] = {}  # by thread


class _Diverted:
    """Stands in for sys.stdout or sys.stderr. Other threads' text goes where it went before."""

    def __init__(self, original: Any) -> None:
        self.original = original

    def write(self, text: str) -> int:
        log = _logs.get(threading.get_ident())
        if log is None:
            return int(self.original.write(text) or 0)
        log(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        in_task = threading.get_ident() in _logs
        return getattr(_undiverted(sys.stderr) if in_task else self.original, name)


def _undiverted(stream: Any) -> Any:
    return stream.original if isinstance(stream, _Diverted) else stream


@contextmanager
def diverted(log: Callable[[str], None]) -> Iterator[None]:
    thread = threading.get_ident()
    with _lock:
        outer = _logs.get(thread)
        _logs[thread] = log
        sys.stdout, sys.stderr = _Diverted(_undiverted(sys.stdout)), _Diverted(_undiverted(sys.stderr))
    try:
        yield
    finally:
        with _lock:
            del _logs[thread]
            if outer is not None:
                _logs[thread] = outer
            if not _logs:
                sys.stdout, sys.stderr = _undiverted(sys.stdout), _undiverted(sys.stderr)


def show(text: str) -> None:
    """Write to the user's own standard error."""
    stream = _undiverted(sys.stderr)
    if stream is not None:
        with suppress(OSError, ValueError):  # a closed log is no reason to fail a job
            stream.write(text)
            stream.flush()
