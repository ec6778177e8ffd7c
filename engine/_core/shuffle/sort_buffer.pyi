from collections.abc import Callable
from typing import Self, final

from engine._core.base.meter import Meter
from engine._core.shuffle.order import Order
from engine._core.shuffle.segments import Segments

@final
class SortBuffer:
    capacity: int
    def __new__(cls, meter: Meter, capacity: int, order: Order, on_full: Callable[[SortBuffer], object]) -> Self: ...
    @property
    def size(self) -> int: ...
    @property
    def count(self) -> int: ...
    def find(self, bound: bytes) -> int: ...

@final
class SortedSegments(Segments):
    def __init__(self, meter: Meter, buffer: SortBuffer, start: int = 0, end: int = ...) -> None: ...
