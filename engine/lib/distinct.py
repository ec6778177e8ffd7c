"""The reducer that drops repeated values."""

from typing import Any

from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.reducer import SameKeyReducer


class Distinct(SameKeyReducer[Any]):
    """(key, value) for each of `sorted(set(values))`, or with `count` one pair with their number.

    The values must be fit to be keys. They are sorted, not held in a set, so they may exceed memory.
    """

    distinct = True

    def __init__(self, count: bool = False) -> None:
        self.count = count
        self.combines = not count

    def feed(self, groups: Groups, out: Sink, context: Context) -> None:
        if self.count:
            groups.feed_counts(out)
        else:
            super().feed(groups, out, context)
