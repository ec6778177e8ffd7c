"""Runs `llvm.py`, once for each function that this process has not had compiled before."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from subprocess import PIPE, Popen, TimeoutExpired

_TIMEOUT_SECONDS = 60
_lock = threading.Lock()
_waiting: list[Popen[bytes]] = []


def _start() -> Popen[bytes]:
    library = find_spec("llvmlite")
    if library is None or library.origin is None:
        raise FileNotFoundError("llvmlite is not installed")
    # Other entries lead to the user's files, which must not stand in for the library's modules.
    path = [entry for entry in sys.path if entry.startswith((sys.base_prefix, sys.base_exec_prefix))]
    path.append(os.path.dirname(os.path.dirname(library.origin)))
    command = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "llvm.py"), *path]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True)


@contextmanager
def started_ahead() -> Iterator[None]:
    """Have LLVM load now, while the job is still starting. If it has had no work by the end, it is stopped."""
    process = None
    with suppress(OSError):
        _waiting.append(process := _start())
    try:
        yield
    finally:
        with _lock:
            if process is not None and process in _waiting:
                _waiting.remove(process)
                with process:
                    process.kill()


def compile_function(code: str) -> bytes | str:
    """The machine code, or the reason why there is none. Workers that ask for the same code share one answer."""
    with _lock:
        try:
            return _compile(code)
        except (OSError, TimeoutExpired) as error:
            return f"LLVM could not compile it ({error})"


@lru_cache(maxsize=64)
def _compile(code: str) -> bytes:
    with _waiting.pop() if _waiting else _start() as process:
        try:
            machine_code, complaint = process.communicate(f"{len(code)}\n{code}".encode(), _TIMEOUT_SECONDS)
        finally:
            process.kill()
    if process.returncode:
        raise ChildProcessError(complaint.decode(errors="replace")[-300:].strip())
    return machine_code


def _forget_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    _waiting.clear()


os.register_at_fork(after_in_child=_forget_in_child)
