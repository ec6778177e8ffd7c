"""A job that runs in the background."""

import atexit
import contextvars
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Generic, Self

from engine.context import Counters
from engine.errors import Cancelled, EngineError, ShortTracebacks
from engine.mapper import K_co, V_co
from engine.process.signals import Terminated, clean_termination, guard_background_job
from engine.result import Result
from engine.runtime.driver import JobRun
from engine.runtime.state import Progress


class JobHandle(Generic[K_co, V_co]):
    """What `submit` returns. The program does not exit before the job has ended."""

    def __init__(self, run: JobRun, observer: AbstractContextManager[None]) -> None:
        from concurrent.futures import Future

        run.detach()
        run.prepare_workers(in_background=True)
        self._state = run.state
        self._future: Future[Result[K_co, V_co]] = Future()
        self._owner = os.getpid()
        atexit.register(self.cancel)  # Ctrl-C may come while the ended program waits for the job.
        end_guard = guard_background_job(run.state.stop)
        try:
            # The caller's context holds settings such as the decimal precision.
            arguments = (self._work, run, observer, end_guard)
            threading.Thread(target=contextvars.copy_context().run, args=arguments, name="mrengine job").start()
        except RuntimeError as error:
            end_guard()
            atexit.unregister(self.cancel)
            raise EngineError(f"cannot start the job: {error}; raise the limits (ulimit -u, ulimit -v)") from error

    def _work(self, run: JobRun, observer: AbstractContextManager[None], end_guard: Callable[[], None]) -> None:
        try:
            with ExitStack() as stack:
                stack.callback(end_guard)
                stack.enter_context(observer)
                result: Result[K_co, V_co] = Result(run.run_here(in_background=True))
        except BaseException as error:
            self._future.set_exception(error)
        else:
            self._future.set_result(result)
        atexit.unregister(self.cancel)

    @property
    def progress(self) -> Progress:
        """How far the job has come."""
        self._state.refresh()
        return self._state.progress()

    @property
    def counters(self) -> Counters:
        """The counters so far, those of running tasks included."""
        self._state.refresh()
        return self._state.counters()

    def done(self) -> bool:
        """Whether the job has ended, in any way."""
        return self._future.done()

    def wait(self, timeout: float | None = None) -> Result[K_co, V_co]:
        """The result, or the job's error. After `timeout` seconds it raises TimeoutError, and the job goes on."""
        if os.getpid() != self._owner and not self.done():
            raise EngineError("only the process that submitted a job can wait for it, not a forked child")
        with ShortTracebacks(), clean_termination():
            try:
                return self._future.result(timeout)
            except (KeyboardInterrupt, Terminated):
                self.cancel()
                raise

    def cancel(self) -> bool:
        """Stop the job and wait until nothing of it is left. Returns False if it had ended in another way."""
        if os.getpid() != self._owner:  # The exit of a forked child also comes here.
            return False
        self._state.stop(Cancelled("the job was cancelled"))
        return isinstance(self._future.exception(), Cancelled)

    def add_done_callback(self, callback: Callable[[Self], object]) -> None:
        """Have `callback(handle)` called when the job ends in any way, or now if it has."""
        self._future.add_done_callback(lambda _: callback(self))
