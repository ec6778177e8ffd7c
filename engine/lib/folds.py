"""Native reducers that give one value for each key. They combine by themselves."""

from typing import Any

from engine._core.folds import CountFold, ExtremeFold, Fold
from engine._core.meter import Meter
from engine._core.sums import SumFold
from engine.mapper import K1, V1
from engine.reducer import SinkReducer


class Sum(SinkReducer[K1, V1, K1, V1]):
    """The exact sum, rounded once: integers of any size, floats as `math.fsum`, decimals, and tuples field by field."""

    def fold(self, meter: Meter) -> Fold:
        return SumFold(meter)


class Mean(SinkReducer[K1, Any, K1, Any]):
    """`Sum` divided by `Count`."""

    combines = False

    def fold(self, meter: Meter) -> Fold:
        return SumFold(meter, mean=True)


class Count(SinkReducer[K1, object, K1, int]):
    """How many values there are."""

    combines = False

    def fold(self, meter: Meter) -> Fold:
        return CountFold(meter)


class Min(SinkReducer[K1, V1, K1, V1]):
    """What `min` gives, with NaN after the other numbers."""

    def fold(self, meter: Meter) -> Fold:
        return ExtremeFold(meter, greatest=False)


class Max(SinkReducer[K1, V1, K1, V1]):
    """What `max` gives, with NaN after the other numbers."""

    def fold(self, meter: Meter) -> Fold:
        return ExtremeFold(meter, greatest=True)
