"""Reducers: classes, functions and native stages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeAlias

from engine._core.base.meter import Meter
from engine._core.calls.reducing import Values as Values
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import CallingSink, Sink
from engine.context import Context
from engine.mapper import K1, K2, V1, V2, K_co, K_contra, Step, V_co, V_contra


class Reducer(Step[K_co, V_co], ABC, Generic[K_contra, V_contra, K_co, V_co]):
    """Turns all the values of one key into any number of pairs."""

    @abstractmethod
    def reduce(self, key: K_contra, values: Values[V_contra], context: Context) -> Iterable[tuple[K_co, V_co]] | None:
        """Yield the pairs for `key`. Keys come in order, each once.

        `values` can be read once, during this call. It may be larger than memory.
        """


class SinkReducer(Reducer[K_contra, V_contra, K_co, V_co]):
    """A reducer that native code drives: the sorted pairs are folded by key, if it has a fold, and go to a sink."""

    native = True
    """Whether it runs no Python code per pair, and may therefore run on threads of the calling process."""
    parallel = True
    """Whether ranges of keys can be reduced apart and the pieces joined."""
    combines = True
    """Whether its results can be reduced again, so that it may serve as a combiner."""
    distinct = False
    """Whether it wants each key's values sorted, and of equal values only the first."""

    def fold(self, meter: Meter) -> Fold | None:
        return None

    def open(self, out: Sink, context: Context) -> Sink:
        """The sink for the pairs, which puts the results into `out`. It may be `out` itself."""
        return out

    def reduce(self, key: K_contra, values: Iterator[V_contra], context: Context) -> Iterable[tuple[K_co, V_co]]:
        # For Python code that calls it, as a subclass does through super().
        from engine._core.shuffle.one_key import as_groups

        meter = context.meter
        pairs: list[tuple[K_co, V_co]] = []
        out = CallingSink(meter, lambda *pair: pairs.append(pair))
        self.feed(as_groups(key, values, meter, self.fold(meter), self.distinct), out, context)
        out.close()
        return pairs

    def feed(self, groups: Groups, out: Sink, context: Context) -> None:
        """Reduce the groups, which are folded already, into `out`."""
        sink = self.open(out, context)
        try:
            groups.feed(sink)
            if sink is not out:
                sink.close()
        except BaseException:
            sink.discard()
            raise


class SameTypeReducer(SinkReducer[Any, Any, Any, Any]):
    """Tells type checkers that a job's output pairs have the types of its mapper's."""


class SameKeyReducer(SinkReducer[Any, Any, Any, V_co]):
    """Tells type checkers that a job's output keys have the type of its mapper's."""


def takes_groups(reducer: object) -> bool:
    """Whether it is a SinkReducer whose `reduce` no subclass has replaced."""
    return isinstance(reducer, SinkReducer) and type(reducer).reduce is SinkReducer.reduce


ReducerLike: TypeAlias = (
    Reducer[K1, V1, K2, V2]
    | Callable[[K1, Values[V1]], Iterable[tuple[K2, V2]] | None]
    | Callable[[K1, Values[V1], Context], Iterable[tuple[K2, V2]] | None]
)
