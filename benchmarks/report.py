"""The results as the Markdown tables of docs/performance.md, with one line for each job."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple

from benchmarks.catalog import DESCRIPTIONS
from benchmarks.goals import MB, Goal, Results, Verdict
from benchmarks.inputs.sizes import LABELS
from benchmarks.measure import Measurement
from benchmarks.program import CORES, OURS
from benchmarks.row import Row

_THREE_SIZES = """\
| Job | What it does | 1 MB | 100 MB | 2 GB | Memory | Goal: found |
|---|---|---|---|---|--:|---|"""
_ONE_SIZE = """\
| Job | What it does | Input | Ours | Others | Memory | Goal: found |
|---|---|--:|--:|---|--:|---|"""


class Measured(NamedTuple):
    row: Row
    input_bytes: int
    results: Results
    verdicts: Sequence[Verdict | None]  # There is one for each goal. It is None if a program was not run.


def setting(rows: Iterable[Row], repeat: int) -> str:
    """Say what the figures depend on."""
    software = [f"Python {platform.python_version()}"]
    for name in sorted({program.needs for row in rows for program in row.programs if program.needs}):
        with suppress(metadata.PackageNotFoundError):
            software.append(f"{name} {metadata.version(name)}")
    return (
        f"{platform.system()} {platform.machine()}, {CORES} cores; {', '.join(software)}.\n"
        f"Whole-process time (median of {repeat}; the slowest programs run once), and the peak resident "
        "memory of all our processes together. Losses and missed goals are in bold."
    )


def judge(goal: Goal, results: Results) -> Verdict | None:
    return goal.judge(results) if all(name in results for name in (OURS, *goal.others)) else None


def header(row: Row) -> str:
    return _THREE_SIZES if row.size else _ONE_SIZE


def line(sizes: Sequence[Measured]) -> str:
    """Return the line of one job, given its rows from the smallest input to the largest."""
    largest = sizes[-1]
    if largest.row.size:
        cells = {size.row.size: f"{_ours(size)} / {_times(size, _nearest_rivals(size))}" for size in sizes}
        figures = [cells.get(label, "") for label in LABELS]
    else:
        megabytes = largest.input_bytes / 1e6
        others = _times(largest, [name for name in largest.results if name != OURS])
        figures = [f"{megabytes:,.{0 if megabytes >= 10 else 1}f} MB", _ours(largest), others]
    memory = f"{largest.results[OURS].memory / MB:,.0f} MB" if OURS in largest.results else ""
    job = largest.row.job
    return f"| {' | '.join([job, DESCRIPTIONS.get(job, ''), *figures, memory, _goals(sizes)])} |"


def _ours(size: Measured) -> str:
    if OURS not in size.results:
        return "not run"
    ours = size.results[OURS]
    lost = any(size.results[name].seconds < ours.seconds for name in _peers(size))
    return f"**{_seconds(ours)}**" if lost else _seconds(ours)


def _peers(size: Measured) -> list[str]:
    return [program.name for program in size.row.programs if program.is_peer and program.name in size.results]


def _nearest_rivals(size: Measured) -> list[str]:
    """Return the fastest peer's name. For a job with no peer, return the names of all other programs."""
    if peers := _peers(size):
        return [min(peers, key=lambda name: size.results[name].seconds)]
    return [name for name in size.results if name != OURS]


def _times(size: Measured, names: Iterable[str]) -> str:
    return ", ".join(f"{name} {_seconds(size.results[name])}" for name in names)


def _seconds(result: Measurement) -> str:
    return f"{result.seconds:.{3 if result.seconds < 1 else 2}f} s"


def _goals(sizes: Sequence[Measured]) -> str:
    """State each goal once, followed by what was found at each size that has goals."""
    judged = [size for size in sizes if size.verdicts]
    goals = judged[0].row.goals if judged else []
    return "; ".join(
        f"{goal}: {', '.join(_found(size.verdicts[index]) for size in judged)}" for index, goal in enumerate(goals)
    )


def _found(verdict: Verdict | None) -> str:
    if verdict is None:
        return "not measured"
    return verdict.found if verdict.met else f"**{verdict.found}**"
