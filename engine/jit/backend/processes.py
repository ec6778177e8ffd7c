"""Runs `llvm.py`, and gives it each function that this process has not had compiled before."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from subprocess import PIPE, Popen

from engine.process.forks import keep_from_forks, postponing_forks

_TIMEOUT_SECONDS = 60
_lock = threading.Lock()
_running: list[Popen[bytes]] = []  # At most one.
_jobs: list[object] = []  # Those that keep it running.
_inherited: list[Popen[bytes]] = []  # A forked child keeps its parent's, since dropping one would warn.


def _start() -> Popen[bytes]:
    library = find_spec("llvmlite")
    if library is None or library.origin is None:
        raise FileNotFoundError("llvmlite is not installed")
    # Other entries lead to the user's files, which must not stand in for the library's modules.
    path = [entry for entry in sys.path if entry.startswith((sys.base_prefix, sys.base_exec_prefix))]
    path.append(os.path.dirname(os.path.dirname(library.origin)))
    command = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "llvm.py"), *path]
    with postponing_forks():
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True)
        keep_from_forks(*(pipe.fileno() for pipe in (process.stdin, process.stdout, process.stderr) if pipe))
    return process


def _stop() -> None:
    while _running:
        with suppress(OSError), _running.pop() as process:
            process.kill()


@contextmanager
def started_ahead() -> Iterator[None]:
    """Have LLVM load now, while the job is still starting, and keep it for all the job's functions."""
    job = object()
    _jobs.append(job)
    try:
        with _lock, suppress(OSError):
            _running[:] = _running or [_start()]
        yield
    finally:
        with _lock:
            _jobs[:] = [each for each in _jobs if each is not job]
            if not _jobs:
                _stop()


def compile_function(code: str) -> bytes | str:
    """The machine code, or the reason why there is none. Workers that ask for the same code share one answer."""
    with _lock:
        is_usable = False
        try:
            machine_code, is_usable = _compile(code), True
            return machine_code
        except OSError as error:
            return f"LLVM could not compile it ({error})"
        finally:
            if not (is_usable and _jobs):
                _stop()


@lru_cache(maxsize=64)
def _compile(code: str) -> bytes:
    _running[:] = _running or [_start()]
    process = _running[0]
    assert process.stdin and process.stdout and process.stderr
    watchdog = threading.Timer(_TIMEOUT_SECONDS, process.kill)
    watchdog.start()
    try:
        with suppress(BrokenPipeError):
            process.stdin.write(f"{len(code)}\n{code}".encode())
            process.stdin.flush()
        length = int(process.stdout.readline() or 0)
        machine_code = process.stdout.read(length)
        if not length or len(machine_code) < length:
            raise ChildProcessError(process.stderr.read().decode(errors="replace")[-300:].strip() or "it was ended")
        return machine_code
    finally:
        watchdog.cancel()
        watchdog.join()


def _forget_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    _inherited.extend(_running)
    _running.clear()
    _jobs.clear()


os.register_at_fork(after_in_child=_forget_in_child)
