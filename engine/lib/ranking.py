"""Stages that order pairs by their values."""

from typing import Any

from engine._core.ranking import Ranker, Unranker
from engine._core.sink import Sink
from engine.context import Context
from engine.errors import JobError
from engine.formats.output import OutputFormat
from engine.job import Job
from engine.mapper import SinkMapper
from engine.reducer import SinkReducer


class SortByValue(Job[Any, Any]):
    """The same pairs in the order of their values, and then of their keys. The values must be fit to be keys."""

    def __init__(self, descending: bool = False, *, output_format: OutputFormat | None = None) -> None:
        super().__init__(
            _Rank(descending, None), _Unrank(descending, None), output_format=output_format, name="SortByValue"
        )


class Top(Job[Any, Any]):
    """The first `n` pairs of `SortByValue(descending)`: by default those with the greatest values."""

    def __init__(self, n: int, *, descending: bool = True, output_format: OutputFormat | None = None) -> None:
        if not isinstance(n, int) or not 0 <= n < 1 << 63:
            raise JobError(f"Top needs a number of pairs, not {n!r}")
        super().__init__(_Rank(descending, n), _Unrank(descending, n), output_format=output_format, name=f"Top({n})")


class _Rank(SinkMapper[Any, Any, Any, Any]):
    def __init__(self, descending: bool, limit: int | None) -> None:
        self.descending, self.limit = descending, limit

    def open(self, out: Sink, context: Context) -> Sink:
        return Ranker(context.meter, out, self.descending, self.limit)


class _Unrank(SinkReducer[Any, Any, Any, Any]):
    def __init__(self, descending: bool, limit: int | None) -> None:
        self.descending, self.limit = descending, limit
        self.parallel = limit is None

    def open(self, out: Sink, context: Context) -> Sink:
        return Unranker(context.meter, out, self.descending, self.limit)
