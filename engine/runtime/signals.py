"""Lets a job stop and clean up before a signal ends the process."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_USUAL = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL, signal.SIGHUP: signal.SIG_DFL}


class Terminated(BaseException):
    pass


class _Interrupts(threading.local):
    held = False
    pending: BaseException | None = None


_interrupts = _Interrupts()


@contextmanager
def holding_interrupts(held: bool = True) -> Iterator[None]:
    """While folders are made, committed or removed, a signal's exception waits, or it could leave them behind."""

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


@contextmanager
def clean_termination(stop: Callable[[BaseException], None] = lambda _: None) -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exception, and die of them afterwards. A handler of the user's is left alone.

    They and Ctrl-C also call `stop`, since a bare `except:` in a mapper would swallow the exception.
    """
    fatal: list[int] = []

    def handle(number: int, frame: object) -> None:
        if fatal:  # the clean-up is under way
            return
        if number != signal.SIGINT:
            fatal.append(number)
        error = Terminated() if fatal else KeyboardInterrupt()
        stop(error)
        if not _interrupts.held:
            raise error
        _interrupts.pending = error

    in_main = threading.current_thread() is threading.main_thread()
    taken = {number: usual for number, usual in _USUAL.items() if in_main and signal.getsignal(number) == usual}
    try:
        for number in taken:
            signal.signal(number, handle)
        yield
    finally:
        for number, usual in taken.items():
            signal.signal(number, usual)
        if fatal:
            os.kill(os.getpid(), fatal[0])
