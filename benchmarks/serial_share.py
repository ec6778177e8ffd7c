"""The share of our work that no number of cores can speed up, for some rows.

python -m benchmarks.serial_share ROW...

It is the time in which no task runs, from the job's history, over that time and all tasks' times together.
"""

import json
import sys
from pathlib import Path

from benchmarks.cache import Cache, default_root
from benchmarks.row import discover
from benchmarks.runner import run_once
from engine.monitor.folders import RECORD, job_ids


def task_spans(history: Path) -> list[tuple[float, float]]:
    """Of the latest job, in the order in which they began."""
    record = json.loads((history / job_ids(history)[0] / RECORD).read_text())
    return sorted((task["started"], task["ended"]) for stage in record["stages"] for task in stage["attempts"])


def covered(spans: list[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, end in spans:
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


if __name__ == "__main__":
    cache, rows = Cache(default_root()), {row.name: row for row in discover()}
    for name in sys.argv[1:]:
        measurement, _ = run_once(rows[name].programs[0], cache.path(rows[name].input), cache, ordered=True)
        spans = task_spans(cache.root / "history")
        serial, parallel = measurement.seconds - covered(spans), sum(end - start for start, end in spans)
        print(f"{name}: {serial:.2f} s outside tasks, {parallel:.2f} s in them: {serial / (serial + parallel):.1%}")
