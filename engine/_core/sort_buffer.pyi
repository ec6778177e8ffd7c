from collections.abc import Callable

from .meter import Meter
from .order import Order
from .segments import Segments

class SortBuffer:
    capacity: int
    def __init__(self, meter: Meter, capacity: int, order: Order, on_full: Callable[[SortBuffer], object]) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def count(self) -> int: ...
    def find(self, bound: bytes) -> int: ...

class SortedSegments(Segments):
    def __init__(self, meter: Meter, buffer: SortBuffer, start: int = 0, end: int = ...) -> None: ...
