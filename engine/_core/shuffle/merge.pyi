from collections.abc import Iterable
from typing import Self, final

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.order import Order
from engine._core.shuffle.segments import Segments

@final
class Merger(Segments):
    def __new__(cls, meter: Meter, slices: Iterable[tuple[object, int, int, bytes]], read_size: int) -> Self: ...
    def close(self) -> None: ...

@final
class Folded(Segments):
    def __init__(self, meter: Meter, source: Segments, order: Order, fold: Fold, final: bool) -> None: ...
    @property
    def folded(self) -> int: ...
