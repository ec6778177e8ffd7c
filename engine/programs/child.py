"""One run of an outside program, with its three pipes served by one thread."""

import fcntl
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress

from engine._core.base.meter import Meter, Phase, Stopped
from engine.process.forks import keep_from_forks, postponing_forks, private_pipe
from engine.programs._pipes import PairReader
from engine.programs.launch import SHELL
from engine.programs.reports import Reports

_PIPE_SIZE = 1 << 20
_BLOCK_BYTES = 256 << 10
_POLL_SECONDS = 0.05
_NAP_SECONDS = 0.001
_LINGER_SECONDS = 1.0
"""How long the pipes may stay silent once the program has ended, if a process that it started still holds them."""

# The guard leads the program's process group, and ends it when its own input ends, as it does if this process is
# killed. The program may have made a group of its own, as `timeout` does, so the guard is told its id.
_GUARD = 'trap "" HUP INT TERM; read pid; read rest; [ -n "$pid" ] && kill -s KILL -- "-$pid"; kill -s KILL 0'


class Child:
    """An outside program, and the guard that kills it if this process dies. Its maker must call `stop()`."""

    def __init__(self, meter: Meter, pairs: PairReader, reports: Reports) -> None:
        self._meter, self._pairs, self._reports = meter, pairs, reports
        self._guard: subprocess.Popen[bytes] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._stdin = self._stdout = self._stderr = -1
        self._poll = select.poll()
        self._open: set[int] = set()
        self._has_large_pipes = True
        self._small_rounds = 0
        self._silent_since: float | None = None
        self.abandoned_output = False
        """Whether something still held the program's standard output when it was given up on."""

    @postponing_forks()  # Popen waits for a pipe of its own to close.
    def start(self, program: str, arguments: list[str], folder: str, environment: Mapping[str, str]) -> None:
        quiet = subprocess.DEVNULL
        self._guard = guard = subprocess.Popen(
            [SHELL, "-c", _GUARD], 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, process_group=0
        )
        theirs: list[int] = []
        try:
            self._stdin, self._stdout, self._stderr = (self._pipe(theirs, number) for number in range(3))
            self._process = subprocess.Popen(
                arguments, 0, program, theirs[0], theirs[1], theirs[2], cwd=folder, env=environment,
                process_group=guard.pid,
            )  # fmt: skip
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        assert guard.stdin is not None
        keep_from_forks(guard.stdin.fileno())
        with suppress(BrokenPipeError):  # The program has killed its own group already.
            guard.stdin.write(b"%d\n" % self._process.pid)

    def _pipe(self, theirs: list[int], number: int) -> int:
        read_end, write_end = private_pipe()
        ours, other = (write_end, read_end) if number == 0 else (read_end, write_end)
        theirs.append(other)
        self._open.add(ours)
        os.set_blocking(ours, False)
        self._poll.register(ours, select.POLLOUT if number == 0 else select.POLLIN)
        if number < 2:
            try:
                fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
            # This is not Linux, or the user's pipes have taken their share of memory.
            except (AttributeError, OSError):
                self._has_large_pipes = False
        return ours

    def _close(self, descriptor: int) -> None:
        if descriptor in self._open:
            self._open.remove(descriptor)
            self._poll.unregister(descriptor)
            os.close(descriptor)

    def write(self, data: memoryview | bytes) -> bool:
        """Send all of `data` to the program, and take what it prints meanwhile. Return False if it reads no more."""
        outer = self._meter.enter(Phase.USER_CODE)
        done = 0
        while self._stdin in self._open and done < len(data):
            sent = 0
            try:
                with memoryview(data)[done:] as rest:
                    sent = os.write(self._stdin, rest)
            except BlockingIOError:
                pass
            except BrokenPipeError:
                self._close(self._stdin)
            done += sent
            self._meter.ticks += sent > 0
            if done < len(data):
                self._wait(sent)
        self._meter.enter(outer)
        return self._stdin in self._open

    def finish(self) -> int:
        """End the program's input, take the rest of what it prints, and return its status."""
        assert self._process is not None
        outer = self._meter.enter(Phase.USER_CODE)
        self._close(self._stdin)
        while self._open:
            self._wait(0)
        pause = 0.0001
        while (status := self._process.poll()) is None:
            self._check()
            time.sleep(pause)
            pause = min(2 * pause, _POLL_SECONDS)
        self._reports.finish()
        self._meter.enter(outer)
        return status

    def _check(self) -> None:
        if self._meter.stopped:
            raise Stopped

    def _wait(self, moved: int) -> None:
        """Wait until a pipe is ready, and read those that are. `moved` is how many bytes were just written."""
        self._check()
        if self._has_large_pipes and self._small_rounds > 8:
            # Most programs move 4 KB at a time. Waking for each would cost more than the bytes do.
            time.sleep(_NAP_SECONDS)
        for descriptor, _ in self._poll.poll(_POLL_SECONDS * 1000):
            if descriptor != self._stdin:
                moved += self._read(descriptor)
        self._small_rounds = self._small_rounds + 1 if moved < _BLOCK_BYTES else max(0, min(self._small_rounds, 9) - 2)
        if moved:
            self._meter.ticks += 1
            self._silent_since = None
        else:
            self._give_up_if_ended()

    def _read(self, descriptor: int) -> int:
        total = 0
        while total < _PIPE_SIZE:
            size = self._pairs.read(descriptor) if descriptor == self._stdout else self._read_reports()
            if not size:
                self._close(descriptor)
            total += max(0, size)
            if size < _BLOCK_BYTES:
                break
        # The pipe for reports is a small one, so it counts as full much sooner.
        return total if descriptor == self._stdout else total * 16

    def _read_reports(self) -> int:
        try:
            data = os.read(self._stderr, _BLOCK_BYTES)
        except BlockingIOError:
            return -1
        self._reports.feed(data)
        return len(data)

    def _give_up_if_ended(self) -> None:
        assert self._process is not None
        if self._process.poll() is None:
            return
        now = time.monotonic()
        self._silent_since = self._silent_since or now
        if now - self._silent_since > _LINGER_SECONDS:
            self.abandoned_output = self._stdout in self._open
            for descriptor in list(self._open):
                self._close(descriptor)

    def stop(self) -> None:
        """Kill whatever is left of the program and of the processes that it started."""
        guard, process, self._guard, self._process = self._guard, self._process, None, None
        for leader in (process, guard):
            if leader is not None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(leader.pid, signal.SIGKILL)
        for descriptor in list(self._open):
            self._close(descriptor)
        for leader in (process, guard):
            if leader is not None:
                with leader:
                    leader.kill()
