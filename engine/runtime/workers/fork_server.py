"""A fork of the script that is taken as a job starts, and from which that job's workers are forked.

The driver cannot fork its workers itself, because it has threads by the time that it needs or replaces one. The
server has none, and stays as the script was. It is the workers' parent, so it is also asked how they ended.
"""

import fcntl
import gc
import os
import signal
import stat
import struct
import sys
import threading
import time
import warnings
import weakref
from _socket import CMSG_SPACE, MSG_NOSIGNAL, SCM_RIGHTS, SOL_SOCKET, socket, socketpair
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple, NoReturn

from engine._core.pickles.randomness import live_bit_generators, reseeders
from engine.process.forks import is_kept_from_forks, keep_from_forks
from engine.process.signals import has_background_jobs

# A request is one of these, with a process id or 0. The answer is a process id or a status, with an errno or 0.
_START, _POLL, _REAP = range(3)
_MESSAGE = struct.Struct("ii")
_DESCRIPTORS = struct.Struct("4i")
_RUNNING = 1 << 16  # This stands in place of an exit status.
_ENDING_THREAD_SECONDS = 0.5
_FORK_SAFE_THREADS = (b"jemalloc_bg_thd",)  # PyArrow starts one, so most programs with pandas have it.


class ServerLost(Exception):
    """Someone has killed the server."""


class OpenFile(NamedTuple):
    descriptor: int
    flags: int
    offset: int


class _Inheritance(NamedTuple):
    """What the server has to know of the script, and cannot find out after the fork."""

    files: list[OpenFile]
    bit_generators: list[object]
    collects_garbage: bool


def files_to_reopen() -> list[OpenFile] | None:
    """The files that each worker must open anew to have a position of its own, or None if a fork is not safe.

    It is not safe beside another thread, which may hold a lock, nor with an open connection that workers would share.
    """
    if not _is_only_python_thread():
        return None
    files = []
    try:
        descriptors = [int(name) for name in os.listdir("/proc/self/fd")]
    except OSError:
        return None
    for descriptor in descriptors:
        with suppress(OSError):  # One descriptor was the listing's own.
            mode, flags = os.fstat(descriptor).st_mode, fcntl.fcntl(descriptor, fcntl.F_GETFL)
            if descriptor <= 2 or flags & os.O_ACCMODE == os.O_WRONLY or is_kept_from_forks(descriptor):
                continue
            if stat.S_ISREG(mode):
                files.append(OpenFile(descriptor, flags, os.lseek(descriptor, 0, os.SEEK_CUR)))
            # An inheritable one was left by the program's parent, such as a shell.
            elif (stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)) and not os.get_inheritable(descriptor):
                return None
    return files


def _is_only_python_thread() -> bool:
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    if has_background_jobs() or not all(thread.name.startswith("mrengine") for thread in others):
        return False
    deadline = time.monotonic() + _ENDING_THREAD_SECONDS
    for thread in others:  # The threads of the job before may be just ending.
        with suppress(RuntimeError):  # Not every thread can be joined.
            thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in others)


def has_library_threads() -> bool:
    """Whether this process has other threads that are not merely ending, such as those of Polars or OpenMP."""
    deadline = time.monotonic() + _ENDING_THREAD_SECONDS
    while True:
        states = []
        for thread in set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}:
            with suppress(OSError), open(f"/proc/self/task/{thread}/stat", "rb", buffering=0) as file:
                name, _, rest = file.read().partition(b"(")[2].rpartition(b") ")
                if rest and name not in _FORK_SAFE_THREADS:
                    states.append(rest[:1])
        if not states or b"S" in states or time.monotonic() > deadline:
            return bool(states)
        time.sleep(0.001)


class ForkServer:
    """The driver's end. Any thread may use it."""

    def __init__(self, connection: socket, pid: int) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self.close = weakref.finalize(self, _end_server, connection, pid, os.getpid())

    @classmethod
    def start(
        cls, files: list[OpenFile], prepare: Callable[[], None], modules: Sequence[str] = ()
    ) -> "ForkServer | None":
        """Return None if the fork fails or proves unsafe. The server calls `prepare()` before its first fork.

        It imports `modules` at once, while the driver is still busy, so that no worker has to.
        """
        try:
            ours, theirs = map(_above_standard_streams, socketpair())
        except OSError:
            return None
        keep_from_forks(ours.fileno())
        script = _Inheritance(files, live_bit_generators(), gc.isenabled())
        # No handler may run in the child until it is sure never to return into the script.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of threads, which are looked for below.
                pid = os.fork()
            if pid == 0:
                _serve(theirs, mask, script, prepare, modules)
            server = cls(ours, pid)
        except (OSError, RuntimeError):  # RuntimeError comes while the interpreter exits.
            ours.close()
            return None
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        # Only now can this be known, since a library that is safe to fork, such as OpenBLAS, stops its threads then.
        if has_library_threads():
            server.close()
            return None
        return server

    def fork(self, descriptors: Sequence[int]) -> "ForkedProcess":
        """Start a worker with its log, its two ends of the channel, and its lifeline."""
        return ForkedProcess(self, self.ask(_START, 0, descriptors))

    def ask(self, request: int, pid: int, descriptors: Sequence[int] = ()) -> int:
        passed = [(SOL_SOCKET, SCM_RIGHTS, _DESCRIPTORS.pack(*descriptors))] if descriptors else []
        try:
            with self._lock:
                self._connection.sendmsg([_MESSAGE.pack(request, pid)], passed, MSG_NOSIGNAL)
                answer, failure = _MESSAGE.unpack(self._connection.recv(_MESSAGE.size))
        except (ConnectionError, struct.error):
            raise ServerLost from None
        if failure:
            raise OSError(failure, os.strerror(failure))
        return int(answer)


class ForkedProcess:
    """As much of a `subprocess.Popen` as the driver uses."""

    def __init__(self, server: ForkServer, pid: int) -> None:
        self._server, self.pid = server, pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        return self._ask(_POLL)

    def wait(self) -> int | None:
        return self._ask(_REAP)

    def _ask(self, request: int) -> int | None:
        with suppress(ServerLost, OSError):
            if self.returncode is None and (status := self._server.ask(request, self.pid)) != _RUNNING:
                self.returncode = status
        return self.returncode


def _above_standard_streams(end: socket) -> socket:
    moved = socket(fileno=fcntl.fcntl(end.fileno(), fcntl.F_DUPFD_CLOEXEC, 3))
    end.close()
    moved.settimeout(None)  # The script may have set a default timeout.
    return moved


def _end_server(connection: socket, pid: int, owner: int) -> None:
    connection.close()
    if os.getpid() == owner:
        with suppress(ProcessLookupError, ChildProcessError):  # The script may reap every child.
            if os.waitpid(pid, os.WNOHANG)[0] == 0:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _serve(
    connection: socket, mask: set[int], script: _Inheritance, prepare: Callable[[], None], modules: Sequence[str]
) -> NoReturn:
    try:
        gc.disable()  # A collection could finalize the script's garbage, and would copy all of its pages.
        _leave_the_script(mask)
        for module in modules:
            with suppress(Exception):  # The worker that needs the module will report the failure.
                import_module(module)
        become_worker = None
        while True:
            message, passed, *_ = connection.recvmsg(_MESSAGE.size, CMSG_SPACE(_DESCRIPTORS.size))
            request, pid = _MESSAGE.unpack(message)  # This fails once the driver has gone.
            try:
                if request == _START:
                    become_worker = become_worker or _prepared(connection, script, prepare)
                    answer = _fork_worker(become_worker, _DESCRIPTORS.unpack(passed[0][2]))
                else:
                    ended, status = os.waitpid(pid, os.WNOHANG if request == _POLL else 0)
                    answer = os.waitstatus_to_exitcode(status) if ended else _RUNNING
                connection.send(_MESSAGE.pack(answer, 0))
            except OSError as error:
                connection.send(_MESSAGE.pack(0, error.errno or -1))
    finally:
        os._exit(0)


def _leave_the_script(mask: set[int]) -> None:
    os.setsid()
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    null = os.open(os.devnull, os.O_RDWR)
    os.set_inheritable(null, True)  # The descriptor may have the number of a closed standard stream.
    for descriptor in range(3):
        os.dup2(null, descriptor)
    for stream in (sys.__stdout__, sys.__stderr__):
        with suppress(OSError, ValueError):
            if stream is not None:
                stream.flush()  # What the script has yet to print is its own to print.


def _prepared(connection: socket, script: _Inheritance, prepare: Callable[[], None]) -> Callable[..., None]:
    """Do once what all workers need, and return what each of them calls with its descriptors."""
    from engine.runtime.workers.worker import serve_forked

    reseeding = reseeders(script.bit_generators)
    prepare()
    gc.freeze()

    def become_worker(log: int, incoming: int, outgoing: int, lifeline: int) -> None:
        connection.close()
        for descriptor in (1, 2):
            os.dup2(log, descriptor)
        os.close(log)
        for file in script.files:
            with suppress(OSError):
                _reopen(file)
        for reseed in reseeding:
            reseed()
        if script.collects_garbage:
            gc.enable()
        serve_forked(incoming, outgoing, lifeline)

    return become_worker


def _fork_worker(become_worker: Callable[..., None], descriptors: Sequence[int]) -> int:
    try:
        if (pid := os.fork()) == 0:
            try:
                os.setpgid(0, 0)
                become_worker(*descriptors)
            except BaseException as error:
                sys.__excepthook__(type(error), error, error.__traceback__)
            finally:
                os._exit(1)
        with suppress(OSError):  # The group has to exist before the driver can want to kill it.
            os.setpgid(pid, pid)
        return pid
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _reopen(file: OpenFile) -> None:
    own = os.open(f"/proc/self/fd/{file.descriptor}", file.flags & (os.O_ACCMODE | os.O_APPEND))
    os.lseek(own, file.offset, os.SEEK_SET)
    os.dup2(own, file.descriptor, os.get_inheritable(file.descriptor))
    os.close(own)
