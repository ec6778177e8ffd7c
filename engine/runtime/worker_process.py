"""A worker process, as the driver's thread that owns it sees it.

It is a fresh interpreter that never imports the user's script, so no `__main__` guard is needed. It leads a process
group of its own, so that Ctrl-C reaches only the driver, and ending it also ends what it started.
"""

import codecs
import os
import pickle
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from engine.errors import TaskError, explain
from engine.runtime.channel import Channel, pipe
from engine.runtime.plan import pickled
from engine.runtime.printing import logging_levels
from engine.runtime.state import AttemptState
from engine.runtime.task import Host, Outcome, Task

_PROGRAM = (
    "import gc, sys; gc.disable(); sys.path[:] = sys.argv[4:]; "
    "from engine.runtime.worker import main; main(*map(int, sys.argv[1:4]))"
)
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_KEPT_LOG = 4000
_POLL = 0.1


class WorkerLost(Exception):
    """The worker died or hung. Another one may do better."""

    def __init__(self, what: str, last_words: str) -> None:
        super().__init__(what)
        self.last_words = last_words


class WorkerProcess:
    def __init__(self, definitions: bytes, cores: int) -> None:
        """Numeric libraries in it use `cores` threads, unless the user has said otherwise."""
        try:
            self._start(
                dict.fromkeys(_THREAD_LIMITS, str(cores)) if os.environ.keys().isdisjoint(_THREAD_LIMITS) else {}
            )
        except OSError as error:
            raise explain(TaskError, "start a worker process", error) from error
        assert self._process.stdout is not None
        self._log = self._process.stdout
        os.set_blocking(self._log.fileno(), False)
        self._news = select.poll()
        for descriptor in (self._channel.incoming, self._log):
            self._news.register(descriptor, select.POLLIN)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._greeting: object = (sys.argv, _module_files(), definitions, logging_levels())
        self._plan: bytes | None = None
        self._last_words = ""

    def _start(self, limits: dict[str, str]) -> None:
        with ExitStack() as unless_started, ExitStack() as their_ends:
            self._channel, theirs = Channel.pair()
            unless_started.callback(self._channel.close)
            their_ends.callback(theirs.close)
            lifeline, self._lifeline = pipe()
            unless_started.callback(os.close, self._lifeline)
            their_ends.callback(os.close, lifeline)
            passed = (theirs.incoming, theirs.outgoing, lifeline)
            self._process = subprocess.Popen(
                [sys.executable, *_interpreter_flags(), "-c", _PROGRAM, *map(str, passed)]
                + [path for path in sys.path if isinstance(path, str)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=passed,
                start_new_session=True,
                env={**os.environ, **limits, "PYTHONIOENCODING": "utf-8:backslashreplace"},
            )
            unless_started.pop_all()

    def run(
        self,
        plan: bytes,
        task: Task,
        attempt: AttemptState,
        host: Host,
        log: Callable[[str], None],
        timeout: float | None,
    ) -> Outcome:
        self._last_words = ""
        message = (None if plan is self._plan else plan, pickled(task), attempt.number)
        self._plan = plan
        try:
            # The time that a new interpreter takes to start is not the task's.
            moved = None if self._greeting is not None else time.monotonic()
            if self._greeting is not None:
                self._channel.send(pickle.dumps(self._greeting))
                self._greeting = None
            self._channel.send(pickle.dumps(message))
            while True:
                ready = dict(self._news.poll(1000 * _POLL))
                self._read_log(log)
                if self._channel.incoming in ready:
                    kind, payload = pickle.loads(self._channel.receive())
                    if kind in ("done", "failed"):
                        break
                    if kind != "report" or payload.pulse != attempt.report.pulse:
                        moved = time.monotonic()
                    if kind == "report":
                        attempt.report = payload
                    elif kind != "ready":
                        self._channel.send(bytes([host.claim(payload) if kind == "claim" else host.may_skip()]))
                elif self._process.poll() is not None:  # a child of its own may hold the connection open
                    raise EOFError
                if timeout and moved and time.monotonic() - moved > timeout:
                    raise self._hung(timeout, log)
        except (EOFError, ConnectionError):
            raise self._died(log) from None
        self._read_log(log)
        if kind == "failed":
            raise payload[0] from payload[1]
        outcome: Outcome = payload
        return outcome

    def _read_log(self, log: Callable[[str], None]) -> None:
        with suppress(BlockingIOError):
            if text := self._decoder.decode(os.read(self._log.fileno(), 1 << 20)):
                self._last_words = (self._last_words + text)[-_KEPT_LOG:]
                log(text)

    def _hung(self, timeout: float, log: Callable[[str], None]) -> WorkerLost:
        self._last_words = ""
        self._process.send_signal(signal.SIGUSR1)  # it answers with its frames
        time.sleep(2 * _POLL)
        self._read_log(log)
        frames = self._last_words.rpartition("Current thread")[2].partition("\n")[2] or self._last_words
        return WorkerLost(f"made no progress for {timeout:g} seconds (task_timeout)", frames)

    def _died(self, log: Callable[[str], None]) -> WorkerLost:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._read_log(log)
        status = self._process.returncode
        if status is None or status >= 0:
            return WorkerLost(f"lost its worker, which exited with status {status}", self._last_words)
        name = signal.Signals(-status).name if -status in list(signal.Signals) else f"signal {-status}"
        hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
        return WorkerLost(f"lost its worker, which was killed by {name}{hint}", self._last_words)

    def kill(self) -> None:
        """Any thread may call this."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._channel.close()
        self._log.close()
        os.close(self._lifeline)


def _interpreter_flags() -> list[str]:
    # -P keeps the current folder off the path until the driver's own path is in place.
    return ["-P", *["-O"] * sys.flags.optimize, *["-Xutf8"] * sys.flags.utf8_mode]


def _module_files() -> dict[str, str]:
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()}
    return {name: file for name, file in files.items() if isinstance(file, str) and name != "__main__"}
