"""How a stage's pairs are ordered, folded and combined on their way to its reducer."""

from collections.abc import Callable
from typing import NamedTuple

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.order import Order
from engine.plan.describe import StepPlan, describe_partitioner, describe_reducer, describe_sort_key
from engine.plan.stage import Stage


class Shuffle(NamedTuple):
    partitions: int
    partitioner: StepPlan
    sort_key: StepPlan | None
    sort_values: bool | Callable[[object], object]
    distinct: bool
    """Whether the reducer gets only the first of equal values."""
    folding_step: StepPlan | None
    """The reducer or the combiner whose fold runs wherever pairs with equal keys meet."""
    folds_as_combiner: bool
    combiner: StepPlan | None
    """The combiner, if it has to run as a step of its own."""

    @property
    def native(self) -> bool:
        return self.has_native_order and (self.combiner is None or self.combiner.native)

    @property
    def has_native_order(self) -> bool:
        steps = filter(None, (self.partitioner, self.sort_key))
        return all(step.native for step in steps) and isinstance(self.sort_values, bool)

    def order(self) -> Order:
        sorting = self.sort_key.make() if self.sort_key else None
        return Order(self.partitions, self.partitioner.make(), sorting, self.sort_values)

    def fold(self, meter: Meter) -> Fold | None:
        return self.folding_step.traits.fold(meter) if self.folding_step and self.folding_step.traits.fold else None


def plan_shuffle(stage: Stage, reducer: StepPlan) -> Shuffle:
    combiner = None if stage.combiner is None else describe_reducer(stage.combiner, as_combiner=True)
    # A combiner may run no times at all, so one that folds is left out if the reducer folds too.
    folding = [step for step in (reducer, combiner) if step and step.traits.fold and not reducer.traits.distinct]
    # Only the fold is used, so the step itself does not travel with the plan.
    folding_step = folding[0]._replace(make=type(None)) if folding else None
    return Shuffle(
        partitions=stage.partitions,
        partitioner=describe_partitioner(stage.partitioner),
        sort_key=describe_sort_key(stage.sort_key),
        sort_values=reducer.traits.distinct or (folding_step is None and stage.sort_values),
        distinct=reducer.traits.distinct,
        folding_step=folding_step,
        folds_as_combiner=folding_step is not None and reducer.traits.fold is None,
        combiner=None if combiner and combiner.traits.fold else combiner,
    )
