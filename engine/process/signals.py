"""Lets a job stop and clean up before a signal ends the process."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from engine._core.base.system import call_in_main_thread, restore_default_action

_FATAL_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_DEFAULT_HANDLERS: dict[signal.Signals, Any] = {
    signal.SIGINT: signal.default_int_handler,
    **dict.fromkeys(_FATAL_SIGNALS, signal.SIG_DFL),
}
# The wait is bounded, since the interrupted thread may hold a lock that a job needs for its clean-up.
_CLEAN_UP_TIMEOUT_SECONDS = 30

Stop = Callable[[BaseException], None]
_background: dict[threading.Event, Stop] = {}


class Terminated(BaseException):
    """SIGTERM or SIGHUP has arrived. This unwinds the job before the process dies of that signal."""


class _Interrupts(threading.local):
    held = False
    pending: BaseException | None = None


_interrupts = _Interrupts()


@contextmanager
def holding_interrupts(held: bool = True) -> Iterator[None]:
    """Make a signal's exception wait until the block ends, so that it leaves no folder half made or half removed."""

    def switch(to: bool) -> None:
        _interrupts.held = to
        if not to and (error := _interrupts.pending) is not None:
            _interrupts.pending = None
            raise error

    outer = _interrupts.held
    try:
        switch(held)
        yield
    finally:
        switch(outer)


def _die_of(number: int, frame: object = None) -> None:
    """Die of the signal, as by default, once the jobs in the background have cleaned up."""
    jobs = _background.copy()
    for other in _free_signals():
        if other in _FATAL_SIGNALS:
            signal.signal(other, signal.SIG_IGN)
    for stop in jobs.values():
        stop(Terminated())
    deadline = time.monotonic() + _CLEAN_UP_TIMEOUT_SECONDS
    for ended in jobs:
        ended.wait(max(0, deadline - time.monotonic()))
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _free_signals() -> list[signal.Signals]:
    """Return the signals that this thread can handle and that have no handler of the user's."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [number for number, usual in _DEFAULT_HANDLERS.items() if signal.getsignal(number) in (usual, _die_of)]


def _set_resting_handlers(numbers: list[signal.Signals]) -> None:
    """Set the handlers that hold while no job runs in the main thread."""
    for number in numbers:
        signal.signal(number, _die_of if _background and number in _FATAL_SIGNALS else _DEFAULT_HANDLERS[number])


def _rest_free_signals() -> None:
    _set_resting_handlers(_free_signals())


def _leave_jobs_to_parent() -> None:
    """A forked child has no job to clean up, so it gets the usual handlers back."""
    _background.clear()
    _interrupts.held, _interrupts.pending = False, None
    for number, usual in _DEFAULT_HANDLERS.items():
        if getattr(signal.getsignal(number), "__module__", None) == __name__:
            signal.signal(number, usual)


os.register_at_fork(after_in_child=_leave_jobs_to_parent)


def has_background_jobs() -> bool:
    return bool(_background)


def guard_background_job(stop: Stop) -> Callable[[], None]:
    """Have SIGTERM and SIGHUP stop a job and wait for it. Its thread calls the result when it has cleaned up."""
    ended = threading.Event()
    _background[ended] = stop
    _rest_free_signals()

    def end() -> None:
        del _background[ended]
        # Only the main thread can remove a Python handler, and it may be in a long C call that `kill` should end.
        for number in _FATAL_SIGNALS:
            if signal.getsignal(number) is _die_of and not _background:
                restore_default_action(number)
        call_in_main_thread(_rest_free_signals)
        ended.set()

    return end


@contextmanager
def clean_termination(stop: Stop = lambda _: None) -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exception, and die of them afterwards. A handler of the user's is left alone.

    They and Ctrl-C also call `stop`, since a bare `except:` in a mapper would swallow the exception.
    """
    fatal: list[int] = []

    def handle(number: int, frame: object) -> None:
        if fatal:  # The clean-up is under way.
            return
        if number != signal.SIGINT:
            fatal.append(number)
        error = Terminated() if fatal else KeyboardInterrupt()
        stop(error)
        if not _interrupts.held:
            raise error
        _interrupts.pending = error

    taken = _free_signals()
    try:
        for number in taken:
            signal.signal(number, handle)
        yield
    finally:
        # Users' code may have set a handler of its own meanwhile.
        _set_resting_handlers([number for number in taken if signal.getsignal(number) is handle])
        if fatal:
            _die_of(fatal[0])
