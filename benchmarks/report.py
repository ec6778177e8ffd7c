"""The results as a Markdown table."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

from benchmarks.goals import MB, Goal, Results
from benchmarks.measure import Measurement
from benchmarks.program import CORES, OURS
from benchmarks.row import Row

HEADER = """\
| Row | Input | Ours | Peers and floors | Found (goal); misses in bold |
|---|--:|---|---|---|"""


def setting(rows: Iterable[Row], repeat: int) -> str:
    """Say what the figures depend on."""
    software = [f"Python {platform.python_version()}"]
    for name in sorted({program.needs for row in rows for program in row.programs if program.needs}):
        with suppress(metadata.PackageNotFoundError):
            software.append(f"{name} {metadata.version(name)}")
    return (
        f"{platform.system()} {platform.machine()}, {CORES} cores; {', '.join(software)}.\n"
        f"Whole-process time (median of {repeat}; the slowest programs run once), and the peak resident "
        "memory of all our processes together."
    )


def line(row: Row, size: int, results: Results) -> str:
    ours = f"{seconds(results[OURS])}, {results[OURS].memory / MB:,.0f} MB" if OURS in results else "not run"
    others = ", ".join(f"{name} {seconds(result)}" for name, result in results.items() if name != OURS)
    goals = "; ".join(judged(goal, results) for goal in row.goals)
    return f"| {row.name} | {size / 1e6:,.{0 if size >= 1e7 else 1}f} MB | {ours} | {others} | {goals} |"


def seconds(result: Measurement) -> str:
    return f"{result.seconds:.{3 if result.seconds < 1 else 2}f} s"


def judged(goal: Goal, results: Results) -> str:
    if any(name not in results for name in (OURS, *goal.others)):
        return f"not measured ({goal})"
    found, met = goal.judge(results)
    return f"{found if met else f'**{found}**'} ({goal})"
