"""A native reducer on the values of one key, for Python code that calls it."""

from collections.abc import Iterable
from typing import Any

from engine._core.groups import Groups
from engine._core.merge import Folded, Merger
from engine._core.order import Order
from engine._core.segments import Segments
from engine._core.sink import CallingSink
from engine._core.sort_buffer import SortBuffer
from engine.context import Context
from engine.errors import JobError
from engine.reducer import SinkReducer
from engine.runtime import steps
from engine.runtime.collecting import Sorter
from engine.runtime.runs import Run

_MEMORY = 1 << 30


def reduce_natively(
    reducer: SinkReducer[Any, Any, Any, Any], key: object, values: Iterable[object], context: Context
) -> list[tuple[Any, Any]]:
    def refuse(buffer: SortBuffer) -> None:
        raise JobError(f"the values are too many for a call of {type(reducer).__name__}.reduce; make it the reducer")

    meter = context.meter
    order, fold = Order(sort_values=reducer.distinct), reducer.fold(meter)
    sorter = Sorter(meter, _MEMORY, order, reducer.distinct, fold, refuse)
    for value in values:
        sorter.sink.put(key, value)
    segments: Segments = Merger(meter, [Run.in_memory(sorter.finish()).whole], 0)
    if fold is not None:
        segments = Folded(meter, segments, order, fold, True)
    pairs: list[tuple[Any, Any]] = []
    out = CallingSink(meter, lambda *pair: pairs.append(pair))
    steps.reduce_natively(reducer, Groups(segments, order, reducer.distinct), out, context)
    out.close()
    return pairs
