"""Keeps a fork by the host program, or by users' code in a task, from disturbing a job.

A child inherits every descriptor. If it kept the engine's end of a pipe, the other end would never see that close.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.errors import EngineError

# The device and inode of each private descriptor. They tell whether its number has been reused since.
_private: dict[int, tuple[int, int]] = {}
_postponers: set[object] = set()
_turn = threading.Condition()


def _identity(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino


def keep_from_forks(*descriptors: int) -> None:
    """Make these descriptors lead to the null device in any forked child. The caller still has to close them."""
    for descriptor in descriptors:
        _private[descriptor] = _identity(descriptor)


def is_kept_from_forks(descriptor: int) -> bool:
    try:
        return _private.get(descriptor) == _identity(descriptor)
    except OSError:
        return False


@contextmanager
def postponing_forks() -> Iterator[None]:
    """Have a fork in another thread wait, while descriptors are open that are not yet kept from it."""
    token = object()
    try:
        with _turn:
            _postponers.add(token)
        yield
    finally:
        with _turn:
            _postponers.discard(token)
            _turn.notify_all()


def private_pipe() -> tuple[int, int]:
    """Make a pipe as `os.pipe` does, with both ends kept from forks."""
    with postponing_forks():
        ends = os.pipe()
        keep_from_forks(*ends)
    return ends


def end_forked_child(error: BaseException | None) -> None:
    """End a child that users' code forked and that has come back into the engine, as a script would end."""
    status = 1
    with suppress(BaseException):
        if isinstance(error, EngineError) and error.__cause__ is not None:
            error = error.__cause__
        code = error.code if isinstance(error, SystemExit) else None
        if isinstance(code, int):
            status = code & 0xFF
        elif code is not None:
            print(code, file=sys.stderr)
        elif error is None or isinstance(error, SystemExit):
            status = 0
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


def _before_fork() -> None:
    _turn.acquire()
    _turn.wait_for(lambda: not _postponers)


def _in_child() -> None:
    global _turn
    _turn = threading.Condition()
    for descriptor in filter(is_kept_from_forks, _private):
        # The number stays taken, since objects in the child still believe that they own it.
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, descriptor, inheritable=False)
        os.close(null)
    _private.clear()


os.register_at_fork(before=_before_fork, after_in_parent=lambda: _turn.release(), after_in_child=_in_child)
