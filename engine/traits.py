"""What the engine's own steps say about themselves.

Users subclass these steps, so they say it only under names of the form `__mrengine_*__`, which no attribute of a
user's can collide with. `plan/describe.py` reads them, and decides whether they still hold for a subclass.

| Name | Of | Is |
|---|---|---|
| `__mrengine_traits__` | A `SinkMapper` or a `SinkReducer` | Its `Traits` |
| `__mrengine_open__(out, context)` | The same | The sink that does its work, and puts the results into `out` |
| `__mrengine_combiner__()` | A step that runs a program | The copy of it that serves as a combiner |
| `__mrengine_rule__()` | A partitioner or a sort key | Its native `Partitioning` or `KeySorting` |
| `__mrengine_native__` | A format | Whether its reader or writer runs no Python code for each record |
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold


class RunsAs(Enum):
    """What kind of code does a step's work."""

    NATIVE = "native"
    PYTHON = "Python"
    PROGRAM = "program"


class Traits(NamedTuple):
    """The facts about a mapper or a reducer that the plan depends on."""

    runs_as: RunsAs = RunsAs.NATIVE
    why: str = "built in"
    """The reason for `runs_as`, as `explain` prints it."""
    per_split: bool = False
    """Whether a mapper could tell if it were given several splits in a row."""
    finishes_each_record: bool = True
    """Whether a mapper gives all of a record's pairs before it takes the next record, if it is asked to."""
    fold: Callable[[Meter], Fold] | None = None
    """Makes the fold that turns each key's values into one, before a reducer's sink gets them."""
    parallel: bool = True
    """Whether ranges of keys can be reduced apart and the pieces joined."""
    combines: bool = True
    """Whether a reducer's results can be reduced again, so that it may serve as a combiner."""
    distinct: bool = False
    """Whether a reducer wants each key's values sorted, and of equal values only the first."""
    counts: bool = False
    """Whether a reducer wants only the number of those values."""
