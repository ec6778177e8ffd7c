"""Wall time and peak memory of one command and all its descendants."""

import os
import shlex
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import BenchmarkError

# Sampling starts fast, to see a short run at all, and slows until it takes no core from a long one.
FIRST_PAUSE, LONGEST_PAUSE = 0.005, 0.1


@dataclass(frozen=True)
class Measurement:
    seconds: float
    memory: int  # the largest sum of resident bytes in a sample; a shared page counts in each process
    processes: int  # the most in a sample


class TreeSampler(threading.Thread):
    """Follows a process tree. Each pid is examined once: psutil's `children` rereads them all."""

    def __init__(self, root: int, strangers: set[int]) -> None:
        super().__init__(daemon=True)
        self.tree = {root: psutil.Process(root)}
        self.seen = strangers | {root}
        self.finished = threading.Event()
        self.memory = self.processes = 0

    def run(self) -> None:
        pause = FIRST_PAUSE
        while not self.finished.wait(pause):
            self.adopt()
            self.sample()
            pause = min(pause * 1.2, LONGEST_PAUSE)

    def adopt(self) -> None:
        alive = set(psutil.pids())
        for pid in sorted(alive - self.seen):  # parents first
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.ppid() in self.tree:
                    self.tree[pid] = process
        self.seen = alive
        self.tree = {pid: process for pid, process in self.tree.items() if pid in alive}

    def sample(self) -> None:
        sizes = []
        for process in self.tree.values():
            with suppress(psutil.Error):
                sizes.append(process.memory_info().rss)
        self.memory = max(self.memory, sum(sizes))
        self.processes = max(self.processes, sum(size > 0 for size in sizes))  # zombies have none


def measure(argv: list[str], env: dict[str, str], folder: Path) -> Measurement:
    """Run a command in `folder`; if it fails, raise with the end of what it printed."""
    log = folder / "log"
    strangers = set(psutil.pids())
    with log.open("wb") as out:
        start = time.perf_counter()
        process = subprocess.Popen(
            argv, env=os.environ | env, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        )
        sampler = TreeSampler(process.pid, strangers)
        sampler.start()
        try:
            status = process.wait()
            seconds = time.perf_counter() - start
        finally:
            sampler.finished.set()
            sampler.join()
            # A JVM that is still shutting down would slow the next run.
            _, lingering = psutil.wait_procs(list(sampler.tree.values()), timeout=5)
            for descendant in lingering:
                with suppress(psutil.Error):
                    descendant.kill()
    if status:
        printed = log.read_text(errors="replace")[-2000:]
        raise BenchmarkError(f"`{shlex.join(argv)}` ended with status {status}:\n{printed}")
    return Measurement(seconds, sampler.memory, sampler.processes)
