"""The program that a worker process runs. `worker_process.py` is the other end."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any

from engine._core.base.system import die_with_pipe, keep_freed_buffers
from engine._core.pickles import pickling
from engine.errors import EngineError, blaming
from engine.process.forks import keep_from_forks
from engine.process.printing import replace_standard_streams
from engine.runtime.tasks.task import RunnerLink, TaskContext
from engine.runtime.workers.channel import Channel
from engine.runtime.workers.failures import portable

_REPORT_EVERY = 0.1
_inherited_streams: list[object] = []


class _Driver(RunnerLink):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lock = threading.RLock()
        self.context: TaskContext | None = None

    def send(self, kind: str, payload: object = None) -> None:
        message = pickling.dumps((kind, payload))
        with self._lock:
            self._channel.send(message)

    def take_split_group(self, group: int) -> bool:
        self.send("take_split_group", group)
        return bool(self._channel.receive()[0])

    def may_skip(self) -> bool:
        self.send("may_skip")
        return bool(self._channel.receive()[0])

    def compile_function(self, code: str) -> bytes | str:
        self.send("compile", code)
        answer: bytes | str = pickle.loads(self._channel.receive())
        return answer

    def keep_reporting(self) -> None:
        while True:
            time.sleep(_REPORT_EVERY)
            with self._lock:
                if self.context is not None:
                    self.send("report", self.context.report())

    def finish(self, kind: str, payload: object) -> None:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            with suppress(AttributeError, ValueError):  # The script may have no such stream, or have closed it.
                stream.flush()  # type: ignore[union-attr]
        with self._lock:
            self.context = None
            self.send(kind, payload)


class _LoadedModules:
    """Finds the modules that the driver loaded from files which are on no import path."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self._files[name]) if name in self._files else None


def main(incoming: int, outgoing: int, lifeline: int) -> None:
    """Run tasks in a new interpreter, which is first sent what it needs of the script."""
    channel = Channel(incoming, outgoing)
    driver = _connect(channel, lifeline)
    sys.argv, modules, definitions, state = pickle.loads(channel.receive())
    sys.meta_path.append(_LoadedModules(modules))
    driver.send("ready")
    with ExitStack() as kept:

        @cache
        def load_script() -> object:
            classes = pickling.load_classes(definitions)
            kept.enter_context(state.applied())
            gc.freeze()  # The collector is off during start-up, whose objects never become garbage.
            gc.enable()
            return classes

        _run_tasks(channel, driver, load_script)


def serve_forked(incoming: int, outgoing: int, lifeline: int) -> None:
    """Run tasks in a fork of the script, whose standard descriptors have been replaced."""
    # The script's own streams may lead elsewhere. They are kept, since dropping one would flush it.
    _inherited_streams.extend([sys.stdin, sys.stdout, sys.stderr])
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    log = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    replace_standard_streams([log, log])
    channel = Channel(incoming, outgoing)
    _run_tasks(channel, _connect(channel, lifeline), lambda: None)


def _connect(channel: Channel, lifeline: int) -> _Driver:
    for descriptor in (channel.incoming, channel.outgoing, lifeline):
        os.set_inheritable(descriptor, False)
        keep_from_forks(descriptor)
    threading.Thread(target=die_with_pipe, args=(lifeline,), daemon=True).start()
    keep_freed_buffers()
    if sys.version_info >= (3, 14):
        faulthandler.enable(c_stack=False)  # The C stack would push the user's frames out of the last words.
    else:
        faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    sys.stdout = sys.stderr
    driver = _Driver(channel)
    threading.Thread(target=driver.keep_reporting, daemon=True).start()
    return driver


def _run_tasks(channel: Channel, driver: _Driver, load_script: Callable[[], object]) -> None:
    plan: Any = None
    while True:
        new_plan, task, attempt = pickle.loads(channel.receive())
        try:
            with blaming("loading of the job in a worker"):
                load_script()
                plan = plan if new_plan is None else pickle.loads(new_plan)
                driver.context = context = TaskContext(plan, pickle.loads(task), attempt, driver)
            driver.finish("done", context.execute())
        except EngineError as error:
            if driver.context is not None:  # The driver gets the attempt's last status and counters.
                driver.send("report", driver.context.report())
            driver.finish("failed", portable(error))
