"""Stages that order pairs by their values."""

from typing import Any

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import JobError
from engine.formats.output import OutputFormat
from engine.job import Job
from engine.lib._ranking import Ranker, StableRanker, StableUnranker, Unranker
from engine.mapper import SinkMapper
from engine.reducer import SinkReducer
from engine.traits import Traits


class SortByValue(Job[Any, Any]):
    """A stage that orders pairs by their values and then by their keys, as in `job.then(SortByValue())`.

    The values must be fit to be keys.

    descending: whether the greatest values come first. Default: False.
    stable: whether pairs with equal values keep their input order. That is quicker, and after a stage that gives its
        keys in order it is the same. Default: False.
    output_format: as for Job. Default: text.
    """

    def __init__(
        self, descending: bool = False, *, stable: bool = False, output_format: OutputFormat | None = None
    ) -> None:
        mapper, reducer = _Rank(descending, None, stable), _Unrank(descending, None, stable)
        super().__init__(mapper, reducer, output_format=output_format, name="SortByValue")


class Top(Job[Any, Any]):
    """A stage that keeps the `n` pairs with the greatest values, in order, as in `job.then(Top(10))`.

    descending: with False it keeps those with the least values. Default: True.
    output_format: as for Job. Default: text.
    """

    def __init__(self, n: int, *, descending: bool = True, output_format: OutputFormat | None = None) -> None:
        if not isinstance(n, int) or not 0 <= n < 1 << 63:
            raise JobError(f"Top needs a number of pairs, not {n!r}")
        super().__init__(_Rank(descending, n), _Unrank(descending, n), output_format=output_format, name=f"Top({n})")


class _Rank(SinkMapper[Any, Any, Any, Any]):
    def __init__(self, descending: bool, limit: int | None, stable: bool = False) -> None:
        self.descending, self.limit, self.stable = descending, limit, stable

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        if self.stable:
            return StableRanker(context.meter, out, self.descending)
        return Ranker(context.meter, out, self.descending, self.limit)


class _Unrank(SinkReducer[Any, Any, Any, Any]):
    def __init__(self, descending: bool, limit: int | None, stable: bool = False) -> None:
        self.descending, self.limit, self.stable = descending, limit, stable
        self.__mrengine_traits__ = Traits(parallel=limit is None)

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        if self.stable:
            return StableUnranker(context.meter, out, self.descending)
        return Unranker(context.meter, out, self.descending, self.limit)
