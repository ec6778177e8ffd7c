"""How much memory a job has needed, over all its processes."""

import os
from collections.abc import Iterable

from engine.process.peak_memory import peak_memory
from engine.runtime.state import StageState


def job_peak_memory(stages: Iterable[StageState]) -> int:
    """Return the peak of this process plus that of each worker. A worker and its replacements count once."""
    here = os.getpid()
    workers: dict[int, int] = {}
    for stage in stages:
        for attempt in list(stage.attempts):
            if attempt.report.process != here:
                workers[attempt.worker] = max(workers.get(attempt.worker, 0), attempt.report.peak_memory)
    return peak_memory() + sum(workers.values())
