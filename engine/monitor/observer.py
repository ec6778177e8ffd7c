"""Watches one run from a thread of its own. Nothing that goes wrong here fails the job."""

import contextvars
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol

from engine.monitor.folders import history_root
from engine.process.printing import is_terminal, standard_error
from engine.runtime.driver import JobRun

if TYPE_CHECKING:
    from engine.monitor.shared_output import SharedOutput

_TICK_SECONDS = 0.25
_DISPLAY_DELAY_SECONDS = 1.0  # A job that ends sooner shows no progress.


class Watcher(Protocol):
    def tick(self) -> None:
        """Called a few times a second while the job runs."""

    def close(self, error: BaseException | None) -> None:
        """Called once, after the last tick."""


@contextmanager
def observing(run: JobRun) -> Iterator[None]:
    observer = _Observer(run)
    try:
        observer.start()
        yield
    except BaseException as error:
        observer.close(error)
        raise
    observer.close(None)


class _Observer:
    def __init__(self, run: JobRun) -> None:
        self._run = run
        self._watchers: list[Watcher] = []
        self._ended = threading.Event()
        self._busy = threading.Lock()
        self._display_due: float | None = (
            None if run.settings.progress is False else time.monotonic() + _DISPLAY_DELAY_SECONDS
        )
        self._output: SharedOutput | None = None

    def start(self) -> None:
        run = self._run
        for stage, state in zip(run.stages, run.state.stages, strict=True):
            state.map_only = stage.map_only
        with suppress(Exception):
            if (root := history_root()) is not None:
                from engine.monitor.recorder import Recorder

                self._watchers.append(Recorder(run, root))
        if is_terminal(standard_error()):
            from engine.monitor.shared_output import SharedOutput, may_reach_terminal

            if may_reach_terminal(run.output):
                run.output = self._output = SharedOutput(run.output)
        if self._watchers or self._display_due is not None:
            # The caller's context tells a notebook which cell the bar belongs to.
            context = contextvars.copy_context()
            with suppress(RuntimeError):  # The system may allow no more threads.
                threading.Thread(target=context.run, args=(self._watch,), name="mrengine monitor", daemon=True).start()

    def _watch(self) -> None:
        while not self._ended.wait(_TICK_SECONDS):
            with self._busy:
                if self._ended.is_set():
                    return
                with suppress(Exception):
                    self._run.state.refresh()
                    if self._display_due is not None and time.monotonic() >= self._display_due:
                        self._display_due = None
                        self._watchers += filter(None, [self._display()])
                for watcher in self._watchers:
                    with suppress(Exception):
                        watcher.tick()

    def _display(self) -> Watcher | None:
        run = self._run
        if "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
            from engine.monitor.notebook import NotebookBars

            return NotebookBars(run.state)
        if is_terminal(standard_error()):
            from engine.monitor.terminal import TerminalBars, can_draw

            if can_draw():
                return TerminalBars(run, self._output)
        if run.settings.progress:
            from engine.monitor.progress import PlainLines

            return PlainLines(run.state)
        return None

    def close(self, error: BaseException | None) -> None:
        self._ended.set()
        with self._busy:
            for watcher in reversed(self._watchers):
                with suppress(Exception):
                    watcher.close(error)
