"""Native reducers that give one value for each key. They combine by themselves.

As in SQL, all but `Count` pass over None, and give None for a key that has nothing else.
"""

from functools import partial
from typing import Any

from engine._core.shuffle.folds import CountFold, ExtremeFold
from engine._core.shuffle.sum_fold import SumFold
from engine.reducer import SameKeyReducer, SameTypeReducer
from engine.traits import Traits


class Sum(SameTypeReducer):
    """A reducer that gives each key's exact sum, rounded once.

    It adds integers of any size, floats as `math.fsum` does, decimals, and tuples field by field. It passes over None,
    in a field too. Named tuples keep their class.
    """

    __mrengine_traits__ = Traits(fold=SumFold)


class Mean(SameKeyReducer[Any]):
    """A reducer that gives what `Sum` does, divided by the number of values that are not None."""

    __mrengine_traits__ = Traits(fold=partial(SumFold, mean=True), combines=False)


class Count(SameKeyReducer[int]):
    """A reducer that gives the number of each key's values, None included."""

    __mrengine_traits__ = Traits(fold=CountFold, combines=False)


class Min(SameTypeReducer):
    """A reducer that gives the `min` of each key's values that are not None. NaN comes after the other numbers."""

    __mrengine_traits__ = Traits(fold=partial(ExtremeFold, greatest=False))


class Max(SameTypeReducer):
    """A reducer that gives the `max` of each key's values that are not None. NaN comes after the other numbers."""

    __mrengine_traits__ = Traits(fold=partial(ExtremeFold, greatest=True))
