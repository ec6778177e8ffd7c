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
| Job | Input | Ours | Peers and floors | Goal | Found | Met |
|---|--:|---|---|---|--:|---|"""


def setting(rows: Iterable[Row], repeat: int) -> str:
    """Say what the figures depend on."""
    software = [f"Python {platform.python_version()}"]
    for name in sorted({program.needs for row in rows for program in row.programs if program.needs}):
        with suppress(metadata.PackageNotFoundError):
            software.append(f"{name} {metadata.version(name)}")
    return (
        f"{platform.system()} {platform.machine()}, {CORES} cores; {', '.join(software)}.\n"
        f"Whole-process time (median of {repeat}; the slowest peers run once), then the peak resident "
        "memory of all processes together."
    )


def lines(row: Row, size: int, results: Results) -> str:
    """Return a line for each goal; the first also has the times."""
    ours = cost(results[OURS]) if OURS in results else "not run"
    others = "<br>".join(f"{name} {cost(result)}" for name, result in results.items() if name != OURS)
    lead = [row.name, f"{size / 1e6:,.{0 if size >= 1e7 else 1}f} MB", ours, others]
    goals = [judged(goal, results) for goal in row.goals] or [["", "", ""]]
    table = [lead + goals[0], *([""] * len(lead) + cells for cells in goals[1:])]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in table)


def cost(result: Measurement) -> str:
    time = f"{result.seconds:.{3 if result.seconds < 1 else 2}f} s"
    if not result.processes:  # it ended before the first sample
        return time
    processes = f"{result.processes} process{'es' if result.processes > 1 else ''}"
    return f"{time} ({result.memory / MB:,.0f} MB, {processes})"


def judged(goal: Goal, results: Results) -> list[str]:
    if any(name not in results for name in (OURS, *goal.others)):
        return [str(goal), "", "not measured"]
    found, met = goal.judge(results)
    return [str(goal), found, "yes" if met else "**no**"]
