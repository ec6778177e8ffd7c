"""Decides how a job's worker processes start, and starts them.

Where it is safe they are forks of the script. Elsewhere each is a new interpreter that never imports the script, so no
`__main__` guard is needed, and the script's state is carried to it.
"""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.errors import JobError, TaskError
from engine.process.forks import postponing_forks
from engine.process.machine import available_cores

if TYPE_CHECKING:
    from subprocess import Popen

    from engine.runtime.workers.fork_server import ForkedProcess, ForkServer
    from engine.runtime.workers.script_state import ScriptState

    Process = Popen[bytes] | ForkedProcess

_PROGRAM = (
    "import gc, sys; gc.disable(); sys.path[:] = sys.argv[4:]; "
    "from engine.runtime.workers.worker import main; main(*map(int, sys.argv[1:4]))"
)
_COMPILER = ("engine.jit.supervisor", "engine.jit.runtime.sink", "engine.jit.analysis.uses")
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Launcher:
    def __init__(self, job: object, definitions: bytes, workers: int) -> None:
        """`job` holds all of the user's objects, and `definitions` their classes. A native job has no definitions."""
        self.definitions, self._job, self._workers = definitions, job, workers
        self._server: ForkServer | None = None
        self._state: ScriptState | None = None

    @property
    def is_needed(self) -> bool:
        return bool(self.definitions and self._workers)

    def prepare(self, is_small: bool, will_compile: bool) -> None:
        """Fork the script, or else note its state. A job that `is_small` will run in the script itself."""
        if sys.platform == "linux":  # The system libraries of macOS do not survive a fork.
            from engine.runtime.workers.fork_server import ForkServer, files_to_reopen, has_library_threads

            if (files := files_to_reopen()) is not None:
                if is_small and not has_library_threads():
                    return
                self._server = ForkServer.start(files, self._limit_threads, _COMPILER if will_compile else ())
        if self._server is None and (place := self.script_state().rival_hash_call):
            raise JobError(
                f"the job calls hash(), and so does the script at {place}; this job's workers cannot be forks of the "
                "script, so their hashes of text would differ from its own. Use zlib.crc32(text.encode()) or hashlib, "
                "or start Python with PYTHONHASHSEED=0"
            )

    def random_modules(self) -> list[str]:
        """The modules of random functions that the script may have seeded, and that the job's code calls."""
        if not self.definitions:
            return []
        from engine._core.pickles.randomness import touched_random_modules

        if not (modules := touched_random_modules()):
            return []
        from engine.runtime.workers.script_state import called_random_modules

        return called_random_modules(self._job, modules)

    def script_state(self) -> "ScriptState":
        """Return the script's state as it was at the first call."""
        if self._state is None:
            from engine.runtime.workers.script_state import ScriptState

            self._state = ScriptState(self._job)
        return self._state

    @property
    def workers_may_differ(self) -> bool:
        """Whether the job might behave otherwise in its workers than in the calling process."""
        return self._state is not None and not self._state.is_complete

    def start(self, log: int, descriptors: Sequence[int]) -> tuple["Process", bytes | None]:
        """A process that leads a group of its own, and the first message that it needs, if any."""
        if self._server is not None:
            from engine.runtime.workers.fork_server import ServerLost

            try:
                return self._server.fork([log, *descriptors]), None
            except ServerLost:
                if self.script_state().calls_hash:
                    raise TaskError("the process that forks the workers was killed; run the job again") from None
        import pickle
        import subprocess

        greeting = pickle.dumps((sys.argv, _module_files(), self.definitions, self.script_state()))
        own = {"PYTHONHASHSEED": _hash_seed(), "PYTHONIOENCODING": "utf-8:backslashreplace"}
        with postponing_forks():  # Popen waits for a pipe of its own to close.
            process = subprocess.Popen(
                [sys.executable, *_interpreter_flags(), "-c", _PROGRAM, *map(str, descriptors)]
                + [path for path in sys.path if isinstance(path, str)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=descriptors,
                start_new_session=True,
                env={**os.environ, **self._thread_limits(), **own},
            )
        return process, greeting

    def _cores_each(self) -> int:
        return max(1, available_cores() // self._workers)

    def _thread_limits(self) -> dict[str, str]:
        """Numeric libraries in a worker use its share of the cores, unless the user has said otherwise."""
        is_unset = os.environ.keys().isdisjoint(_THREAD_LIMITS)
        return dict.fromkeys(_THREAD_LIMITS, str(self._cores_each())) if is_unset else {}

    def _limit_threads(self) -> None:
        if limits := self._thread_limits():
            os.environ.update(limits)
            if "numpy" in sys.modules:  # NumPy has read the variables already.
                from threadpoolctl import threadpool_limits

                threadpool_limits(self._cores_each())

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
        self._job = self._state = None


def _hash_seed() -> str:
    """The script's own if it has a fixed one, and otherwise one that lasts for as long as the script does."""
    chosen = os.environ.get("PYTHONHASHSEED", "")
    return chosen if chosen.isdecimal() else str(hash("seed") & 0xFFFFFFFF)


def _interpreter_flags() -> list[str]:
    # -P keeps the current folder off the path until the driver's own path is in place.
    return ["-P", *["-O"] * sys.flags.optimize, *["-Xutf8"] * sys.flags.utf8_mode]


def _module_files() -> dict[str, str]:
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()}
    return {name: file for name, file in files.items() if isinstance(file, str) and name != "__main__"}
