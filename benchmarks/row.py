"""A row, which is one job at one size of input, and the search for rows."""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import rows
from benchmarks.cache import Input
from benchmarks.catalog import DESCRIPTIONS
from benchmarks.goals import AtMost, Faster, Goal, Results
from benchmarks.inputs.sizes import LABELS
from benchmarks.program import OURS, Program

PEERS = ("duckdb", "polars", "gnu-sort")


@dataclass(frozen=True)
class Row:
    name: str
    input: Input
    programs: Sequence[Program]  # ours, the peers and the floors
    goals: Sequence[Goal]
    reference: Program  # gives the right answer; it runs once for each input, untimed
    ordered: bool = True  # whether the order of the answer's lines counts
    once: bool = False  # too slow to repeat
    smaller: str = ""  # the row of the same job that tells which peer is the fastest
    size: str = ""  # One of LABELS if the job runs at three sizes. The name then ends with it.

    def __post_init__(self) -> None:
        names = {program.name for program in self.programs}
        if len(names) < len(self.programs):
            raise ValueError(f"row {self.name}: two programs have one name")
        if unknown := {name for goal in self.goals for name in goal.others} - names:
            raise ValueError(f"row {self.name}: a goal names {sorted(unknown)}, which the row does not run")

    @property
    def job(self) -> str:
        """The name without the size. The rows of one job share a line of the table."""
        return self.name.removesuffix(f"-{self.size}")

    def against(self, python: Path) -> "Row":
        """Return a row that runs only our program, here and as installed for another Python, to the same answer."""
        ours = next(program for program in self.programs if program.name == OURS)
        other = ours.under(python).named("other")
        goals = [AtMost(1.05, other.name)]
        return replace(self, programs=[ours, other], goals=goals, reference=other, once=False)

    def with_fastest_peer(self, earlier: Results) -> "Row":
        """Without the peers that were slower on the smaller input."""
        peers = [program for program in self.programs if program.name in PEERS and program.name in earlier]
        if len(peers) < 2:
            return self
        best = min(peers, key=lambda program: earlier[program.name].seconds)
        return replace(
            self,
            programs=[program for program in self.programs if program == best or program not in peers],
            goals=[Faster(goal.bound, best.name) if best.name in goal.others else goal for goal in self.goals],
            reference=best,
        )


def at_sizes(
    name: str,
    sizes: Sequence[Input],
    programs: Sequence[Program],
    goals: Sequence[Goal],
    reference: Program | None = None,
    ordered: bool = True,
    all_peers: bool = False,
) -> list[Row]:
    """A row for each size, from the smallest. The goals hold from 100 MB up; the reference is the second program.

    `all_peers` is for jobs so quick that at 100 MB the peers' start-up hides which is the fastest.
    """
    row = Row(name, sizes[0], programs, goals, reference or programs[1], ordered)
    changes = [{"goals": []}, {}, {"once": True, "smaller": "" if all_peers else f"{name}-{LABELS[1]}"}]
    return [
        replace(row, name=f"{name}-{label}", size=label, input=source, **change)
        for label, source, change in zip(LABELS, sizes, changes, strict=False)
    ]


def tenth(program: Program, smaller: Input) -> Program:
    """The same program on a tenth of the input, for the goal `AtMost(13, "tenth")`."""
    return replace(program, name="tenth", input=smaller)


def discover() -> list[Row]:
    """Return the `ROWS` of every module in `rows/`, in the order of the catalog."""
    names = [f"{rows.__name__}.{module.name}" for module in pkgutil.iter_modules(rows.__path__)]
    found = [row for name in names for row in importlib.import_module(name).ROWS]
    order = {job: index for index, job in enumerate(DESCRIPTIONS)}
    return sorted(found, key=lambda row: order.get(row.job, len(order)))
