"""The values of one key as a native reducer takes them, for Python code that calls one."""

from collections.abc import Iterable

from engine._core.base.meter import Meter
from engine._core.shuffle.collector import Collector
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.merge import Folded
from engine._core.shuffle.order import Order
from engine._core.shuffle.segments import Segments
from engine._core.shuffle.sort_buffer import SortBuffer, SortedSegments
from engine._core.shuffle.value_order import ValueSorter
from engine.errors import JobError

_MEMORY = 1 << 30


def as_groups(key: object, values: Iterable[object], meter: Meter, fold: Fold | None, distinct: bool) -> Groups:
    def refuse(buffer: SortBuffer) -> None:
        raise JobError("the values are too many for a call of a native reducer's reduce(); make it the job's reducer")

    order = Order(sort_values=distinct)
    collector = Collector(meter, _MEMORY // 3, fold, SortBuffer(meter, _MEMORY, order, refuse))
    sink = ValueSorter(meter, collector, None) if distinct else collector
    for value in values:
        sink.put(key, value)
    sink.flush()
    segments: Segments = SortedSegments(meter, collector.finish())
    if fold is not None:
        segments = Folded(meter, segments, order, fold, True)
    return Groups(segments, order, distinct)
