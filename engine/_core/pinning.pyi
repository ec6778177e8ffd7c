from collections.abc import Callable

from engine._core.meter import Meter
from engine._core.order import Order
from engine._core.sink import Sink
from engine._core.sort_buffer import SortBuffer

class PinnedCollector(Sink):
    def __init__(self, meter: Meter, memory: int, order: Order, spill: Callable[[SortBuffer], None]) -> None: ...
    def move_to(self, partition: int) -> None: ...
    def finish(self) -> SortBuffer: ...
