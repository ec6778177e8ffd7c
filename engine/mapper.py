"""Mappers: classes, functions, native steps, and chains of them."""

from __future__ import annotations  # The types of the overloads are slow to evaluate.

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeAlias, TypeVar, overload

from engine._core.sinks.sink import CallingSink, Sink
from engine.callables import bind, checked
from engine.context import Context
from engine.traits import Traits

K_contra = TypeVar("K_contra", contravariant=True)
V_contra = TypeVar("V_contra", contravariant=True)
K_co = TypeVar("K_co", covariant=True)
V_co = TypeVar("V_co", covariant=True)
K1 = TypeVar("K1")
V1 = TypeVar("V1")
K2 = TypeVar("K2")
V2 = TypeVar("V2")


class Step(Generic[K_co, V_co]):
    """What mappers and reducers share. Every task gets a fresh copy, so its attributes may hold state."""

    def setup(self, context: Context) -> Iterable[tuple[K_co, V_co]] | None:
        """Called before the task's first record or key. It may yield pairs."""
        return None

    def cleanup(self, context: Context) -> Iterable[tuple[K_co, V_co]] | None:
        """Called after the task's last record or key, unless the task failed. It may yield pairs."""
        return None


class Mapper(Step[K_co, V_co], ABC, Generic[K_contra, V_contra, K_co, V_co]):
    """Turns each record into any number of pairs. Subclass it and define `map`, and `setup` and `cleanup` if needed.

    Each split is mapped by a fresh copy, so attributes may hold state, but changes to them never reach your own object.
    A mapper that needs no state can be a function of `(key, value)` or `(key, value, context)`.

        class Lengths(Mapper):
            def map(self, offset, line, context):
                yield len(line), 1
    """

    @abstractmethod
    def map(self, key: K_contra, value: V_contra, context: Context) -> Iterable[tuple[K_co, V_co]] | None:
        """Yield the (key, value) pairs for one record, or return them, or None for none.

        For text, `key` is the line's byte offset and `value` is the line. `context` has counters, side files and extra
        outputs. An exception fails the job, unless `skip_errors` lets the record be passed over.
        """


class SinkMapper(Mapper[K_contra, V_contra, K_co, V_co]):
    """A mapper that takes whole batches, as a `Sink` (see `_core/sinks/sink.pxd`)."""

    __mrengine_traits__ = Traits()

    @abstractmethod
    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        """A sink for records that puts their pairs into `out`. The task closes it, or discards it after an error."""

    def map(self, key: K_contra, value: V_contra, context: Context) -> Iterable[tuple[K_co, V_co]]:
        """Return the pairs for one record. A task does not call this, but a subclass may through `super()`."""
        pairs: list[tuple[K_co, V_co]] = []
        out = CallingSink(context.meter, lambda *pair: pairs.append(pair))
        sink = self.__mrengine_open__(out, context)
        sink.put(key, value)
        sink.close()
        out.close()
        return pairs


MapperLike: TypeAlias = (
    Mapper[K1, V1, K2, V2]
    | Callable[[K1, V1], Iterable[tuple[K2, V2]] | None]
    | Callable[[K1, V1, Context], Iterable[tuple[K2, V2]] | None]
)


class Chain(Mapper[K_contra, V_contra, K_co, V_co]):
    """Several mappers as one. A task runs its `parts` in one pass."""

    def __init__(self, mappers: Iterable[object]) -> None:
        self.parts: tuple[Any, ...] = tuple(
            part for mapper in mappers for part in parts_of(checked(mapper, Mapper, "mapper"))
        )

    def map(self, key: K_contra, value: V_contra, context: Context) -> Iterable[tuple[K_co, V_co]]:
        pairs: list[tuple[Any, Any]] = [(key, value)]
        for part in self.parts:
            function, passed = (part.map, context) if isinstance(part, Mapper) else bind(part, context)
            extra = () if passed is None else (passed,)
            pairs = [pair for record in pairs for pair in function(*record, *extra) or ()]
        return pairs


def parts_of(mapper: object) -> tuple[Any, ...]:
    """The mappers that it is made of; none for the identity."""
    return () if mapper is None else mapper.parts if isinstance(mapper, Chain) else (mapper,)


K3 = TypeVar("K3")
V3 = TypeVar("V3")
K4 = TypeVar("K4")
V4 = TypeVar("V4")
K5 = TypeVar("K5")
V5 = TypeVar("V5")


@overload
def chain(a: MapperLike[K1, V1, K2, V2], /) -> Mapper[K1, V1, K2, V2]: ...
@overload
def chain(a: MapperLike[K1, V1, K2, V2], b: MapperLike[K2, V2, K3, V3], /) -> Mapper[K1, V1, K3, V3]: ...
@overload
def chain(
    a: MapperLike[K1, V1, K2, V2], b: MapperLike[K2, V2, K3, V3], c: MapperLike[K3, V3, K4, V4], /
) -> Mapper[K1, V1, K4, V4]: ...
@overload
def chain(
    a: MapperLike[K1, V1, K2, V2],
    b: MapperLike[K2, V2, K3, V3],
    c: MapperLike[K3, V3, K4, V4],
    d: MapperLike[K4, V4, K5, V5],
    /,
) -> Mapper[K1, V1, K5, V5]: ...
@overload
def chain(
    a: MapperLike[K1, V1, Any, Any], b: object, c: object, d: object, e: object, /, *more: object
) -> Mapper[K1, V1, Any, Any]: ...


def chain(*mappers: object) -> Mapper[Any, Any, Any, Any]:
    """One mapper that passes each pair of a mapper on to the next, as Hadoop's ChainMapper does.

    Each may be a Mapper or a function, as in `chain(parse, Words())`. They run in one pass.
    """
    return Chain(mappers)
