"""The reducer that drops repeated values."""

from typing import Any

from engine.reducer import SameKeyReducer
from engine.traits import Traits


class Distinct(SameKeyReducer[Any]):
    """A reducer that gives (key, value) for each of `sorted(set(values))`. With `count=True` it gives their number.

    The values must be fit to be keys. They are sorted, not held in a set, so they may exceed memory.
    """

    __mrengine_traits__ = Traits(distinct=True)

    def __init__(self, count: bool = False) -> None:
        self.__mrengine_traits__ = Traits(distinct=True, counts=count, combines=not count)
