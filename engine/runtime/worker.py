"""The program that a worker process runs. `worker_process.py` is the other end."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
import time
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any

from engine._core import pickling
from engine._core.system import die_with_pipe, keep_freed_buffers
from engine.errors import EngineError, blame
from engine.runtime.channel import Channel
from engine.runtime.failures import portable
from engine.runtime.printing import set_logging_levels
from engine.runtime.task import Host, TaskContext

_REPORT_EVERY = 0.1


class _Driver(Host):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lock = threading.RLock()
        self.context: TaskContext | None = None

    def send(self, kind: str, payload: object = None) -> None:
        message = pickling.dumps((kind, payload))
        with self._lock:
            self._channel.send(message)

    def claim(self, pack: int) -> bool:
        self.send("claim", pack)
        return bool(self._channel.receive()[0])

    def may_skip(self) -> bool:
        self.send("may_skip")
        return bool(self._channel.receive()[0])

    def keep_reporting(self) -> None:
        while True:
            time.sleep(_REPORT_EVERY)
            with self._lock:
                if self.context is not None:
                    self.send("report", self.context.report())

    def finish(self, kind: str, payload: object) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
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
    for descriptor in (incoming, outgoing, lifeline):
        os.set_inheritable(descriptor, False)
    threading.Thread(target=die_with_pipe, args=(lifeline,), daemon=True).start()
    keep_freed_buffers()
    if sys.version_info >= (3, 14):
        faulthandler.enable(c_stack=False)  # it would push the user's frames out of the worker's last words
    else:
        faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    sys.stdout = sys.stderr
    channel = Channel(incoming, outgoing)
    driver = _Driver(channel)
    threading.Thread(target=driver.keep_reporting, daemon=True).start()

    sys.argv, modules, definitions, levels = pickle.loads(channel.receive())
    set_logging_levels(levels)
    sys.meta_path.append(_LoadedModules(modules))
    driver.send("ready")
    classes: object = None
    plan: Any = None
    while True:
        new_plan, task, attempt = pickle.loads(channel.receive())
        try:
            try:
                classes = classes or pickling.load_classes(definitions)
                plan = plan if new_plan is None else pickle.loads(new_plan)
                driver.context = context = TaskContext(plan, pickle.loads(task), attempt, driver)
            except Exception as error:
                raise blame("loading of the job in a worker", error) from error
            if not gc.isenabled():  # it is off during start-up, whose objects never become garbage
                gc.freeze()
                gc.enable()
            driver.finish("done", context.execute())
        except EngineError as error:
            if driver.context is not None:  # its last status and counters
                driver.send("report", driver.context.report())
            driver.finish("failed", portable(error))
