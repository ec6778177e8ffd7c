"""A worker process, as the driver's thread that owns it sees it.

It leads a process group of its own, so that Ctrl-C reaches only the driver, and ending it also ends what it started.
"""

import codecs
import os
import pickle
import re
import select
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from engine.errors import TaskError, trying_to
from engine.plan.copying import pickled
from engine.runtime.state import AttemptState
from engine.runtime.tasks.task import RunnerLink, Task, TaskResult
from engine.runtime.tasks.watchdog import Watchdog
from engine.runtime.workers.channel import Channel, pipe
from engine.runtime.workers.launcher import Launcher

_KEPT_LOG, _SHOWN_LOG = 32_000, 4000
# In a dump of a forked worker's stack, the script's call of the job comes after the worker's own frames.
_OUTER_FRAMES = re.compile(r"  File .* in _run_tasks\n(  .*\n)*")
_POLL = 0.1
_EXIT_SECONDS = 1  # A worker whose channel has closed gets this long to exit.


class WorkerLost(Exception):
    """The worker died or hung. Another one may do better."""

    def __init__(self, what: str, last_words: str) -> None:
        super().__init__(what)
        self.last_words = _OUTER_FRAMES.sub("", last_words)[-_SHOWN_LOG:]


class WorkerProcess:
    def __init__(self, launcher: Launcher) -> None:
        with trying_to(TaskError, "start a worker process"):
            self._start(launcher)
        os.set_blocking(self._log, False)
        self._poller = select.poll()
        for descriptor in (self._channel.incoming, self._log):
            self._poller.register(descriptor, select.POLLIN)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._plan: bytes | None = None
        self._last_words = ""

    def _start(self, launcher: Launcher) -> None:
        with ExitStack() as unless_started, ExitStack() as their_ends:
            self._channel, theirs = Channel.pair()
            unless_started.callback(self._channel.close)
            their_ends.callback(theirs.close)
            lifeline, self._lifeline = pipe()
            unless_started.callback(os.close, self._lifeline)
            their_ends.callback(os.close, lifeline)
            self._log, log = pipe()
            unless_started.callback(os.close, self._log)
            their_ends.callback(os.close, log)
            self._process, self._greeting = launcher.start(log, (theirs.incoming, theirs.outgoing, lifeline))
            unless_started.pop_all()

    def run(
        self,
        plan: bytes,
        task: Task,
        attempt: AttemptState,
        host: RunnerLink,
        log: Callable[[str], None],
        timeout: float | None,
    ) -> TaskResult:
        self._last_words = ""
        message = (None if plan is self._plan else plan, pickled(task), attempt.number)
        self._plan = plan
        try:
            watchdog, requests = Watchdog(timeout, _POLL), 0
            # The time that a new interpreter takes to start is not the task's.
            has_started = self._greeting is None
            if self._greeting is not None:
                self._channel.send(self._greeting)
                self._greeting = None
            self._channel.send(pickle.dumps(message))
            while True:
                ready = dict(self._poller.poll(1000 * _POLL))
                self._read_log(log)
                if self._channel.incoming in ready:
                    kind, payload = pickle.loads(self._channel.receive())
                    if kind in ("done", "failed"):
                        break
                    has_started, requests = True, requests + (kind != "report")
                    if kind == "report":
                        attempt.report = payload
                    elif kind == "compile":
                        self._channel.send(pickle.dumps(host.compile_function(payload)))
                    elif kind != "ready":
                        self._channel.send(
                            bytes([host.take_split_group(payload) if kind == "take_split_group" else host.may_skip()])
                        )
                elif self._process.poll() is not None:  # A child of the worker may hold the connection open.
                    raise EOFError
                if has_started and watchdog.has_expired((requests, attempt.report.heartbeat)):
                    raise self._hung(watchdog.complaint, log)
        except (EOFError, ConnectionError):
            raise self._died(log) from None
        self._read_log(log)
        if kind == "failed":
            raise payload[0] from payload[1]
        outcome: TaskResult = payload
        return outcome

    def _read_log(self, log: Callable[[str], None]) -> None:
        with suppress(BlockingIOError):
            if text := self._decoder.decode(os.read(self._log, 1 << 20)):
                self._last_words = (self._last_words + text)[-_KEPT_LOG:]
                log(text)

    def _hung(self, complaint: str, log: Callable[[str], None]) -> WorkerLost:
        self._last_words = ""
        with suppress(ProcessLookupError):
            os.kill(self._process.pid, signal.SIGUSR1)  # The worker answers with its frames.
        time.sleep(2 * _POLL)
        self._read_log(log)
        frames = self._last_words.rpartition("Current thread")[2].partition("\n")[2] or self._last_words
        return WorkerLost(complaint, frames)

    def _died(self, log: Callable[[str], None]) -> WorkerLost:
        deadline = time.monotonic() + _EXIT_SECONDS
        while (status := self._process.poll()) is None and time.monotonic() < deadline:
            time.sleep(0.001)
        self._read_log(log)
        if status is None:
            return WorkerLost("lost its worker", self._last_words)
        if status >= 0:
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
        os.close(self._log)
        os.close(self._lifeline)
