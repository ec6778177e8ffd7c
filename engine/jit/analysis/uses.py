"""What a reducer learns from its values, and the fold that keeps just that."""

from collections.abc import Sequence
from typing import NamedTuple

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import CountFold, ExtremeFold, Fold
from engine._core.shuffle.sum_fold import SumFold
from engine.jit.analysis._folds import Counted, FirstExtreme


class Use(NamedTuple):
    operation: str = ""
    """`sum`, `min`, `max`, or nothing."""
    counts: bool = False
    """Whether it depends on how many they are. The fold's results then have to pass through `_folds.Refilled`."""
    widths: Sequence[int] | None = None
    """For a sum of tuples field by field, the lengths that they may have."""

    def __str__(self) -> str:
        return " and ".join(filter(None, (self.operation, "count" * self.counts)))

    def fold(self, meter: Meter) -> Fold:
        if self.operation in ("min", "max"):
            return FirstExtreme(meter, ExtremeFold(meter, greatest=self.operation == "max"))
        fold = SumFold(meter) if self.operation else CountFold(meter)
        return Counted(meter, fold) if self.counts else fold
