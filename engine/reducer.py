"""Reducers: classes, functions and native steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeAlias

from engine._core.calls.reducing import Values as Values
from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import CallingSink, Sink
from engine.context import Context
from engine.mapper import K1, K2, V1, V2, K_co, K_contra, Step, V_co, V_contra
from engine.traits import Traits


class Reducer(Step[K_co, V_co], ABC, Generic[K_contra, V_contra, K_co, V_co]):
    """Turns all the values of one key into any number of pairs. Subclass it and define `reduce`.

    Each partition is reduced by a fresh copy, which gets its keys in order between `setup` and `cleanup`.
    A reducer that needs no state can be a function of `(key, values)` or `(key, values, context)`.

        class Total(Reducer):
            def reduce(self, key, values, context):
                yield key, sum(values)
    """

    @abstractmethod
    def reduce(self, key: K_contra, values: Values[V_contra], context: Context) -> Iterable[tuple[K_co, V_co]] | None:
        """Yield the pairs for `key`. Keys come in order, each once.

        `values` can be read once, during this call. It may be larger than memory.
        """


class SinkReducer(Reducer[K_contra, V_contra, K_co, V_co]):
    """A reducer that native code drives: the sorted pairs are folded by key, if it has a fold, and go to a sink."""

    __mrengine_traits__ = Traits()

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        """The sink for the pairs, which puts the results into `out`. It may be `out` itself."""
        return out

    def reduce(self, key: K_contra, values: Iterator[V_contra], context: Context) -> Iterable[tuple[K_co, V_co]]:
        """The pairs for one key. A task does not call this, but a subclass may through `super()`."""
        from engine._core.shuffle.one_key import as_groups

        meter, traits = context.meter, self.__mrengine_traits__
        pairs: list[tuple[K_co, V_co]] = []
        out = CallingSink(meter, lambda *pair: pairs.append(pair))
        fold = traits.fold(meter) if traits.fold else None
        feed_groups(self, as_groups(key, values, meter, fold, traits.distinct), out, context)
        out.close()
        return pairs


def feed_groups(reducer: SinkReducer[Any, Any, Any, Any], groups: Groups, out: Sink, context: Context) -> None:
    """Reduce the groups, which are folded already, into `out`."""
    sink = reducer.__mrengine_open__(out, context)
    try:
        (groups.feed_counts if reducer.__mrengine_traits__.counts else groups.feed)(sink)
        if sink is not out:
            sink.close()
    except BaseException:
        sink.discard()
        raise


class SameTypeReducer(SinkReducer[Any, Any, Any, Any]):
    """Tells type checkers that a job's output pairs have the types of its mapper's."""


class SameKeyReducer(SinkReducer[Any, Any, Any, V_co]):
    """Tells type checkers that a job's output keys have the type of its mapper's."""


ReducerLike: TypeAlias = (
    Reducer[K1, V1, K2, V2]
    | Callable[[K1, Values[V1]], Iterable[tuple[K2, V2]] | None]
    | Callable[[K1, Values[V1], Context], Iterable[tuple[K2, V2]] | None]
)
