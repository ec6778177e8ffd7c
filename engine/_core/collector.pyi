from collections.abc import Callable

from .folds import Fold
from .meter import Meter
from .order import Order
from .sink import Sink
from .sort_buffer import SortBuffer

class Collector(Sink):
    def __init__(
        self, meter: Meter, memory: int, order: Order, fold: Fold | None, spill: Callable[[SortBuffer], object]
    ) -> None: ...
    def finish(self) -> SortBuffer: ...
