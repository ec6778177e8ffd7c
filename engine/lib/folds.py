"""Native reducers that give one value for each key. They combine by themselves.

As in SQL, all but `Count` pass over None, and give None for a key that has nothing else.
"""

from typing import Any

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import CountFold, ExtremeFold, Fold
from engine.lib._sums import SumFold
from engine.reducer import SameKeyReducer, SameTypeReducer


class Sum(SameTypeReducer):
    """The exact sum, rounded once: integers of any size, floats as `math.fsum`, decimals, and tuples field by field.

    It passes over None, in a field too. Named tuples keep their class.
    """

    def fold(self, meter: Meter) -> Fold:
        return SumFold(meter)


class Mean(SameKeyReducer[Any]):
    """`Sum` divided by the number of values that are not None."""

    combines = False

    def fold(self, meter: Meter) -> Fold:
        return SumFold(meter, mean=True)


class Count(SameKeyReducer[int]):
    """How many values there are, None included."""

    combines = False

    def fold(self, meter: Meter) -> Fold:
        return CountFold(meter)


class Min(SameTypeReducer):
    """What `min` gives of the values that are not None, with NaN after the other numbers."""

    def fold(self, meter: Meter) -> Fold:
        return ExtremeFold(meter, greatest=False)


class Max(SameTypeReducer):
    """What `max` gives of the values that are not None, with NaN after the other numbers."""

    def fold(self, meter: Meter) -> Fold:
        return ExtremeFold(meter, greatest=True)
