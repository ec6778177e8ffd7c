from collections.abc import Iterable

from .folds import Fold
from .meter import Meter
from .order import Order
from .segments import Segments

class Merger(Segments):
    def __init__(self, meter: Meter, slices: Iterable[tuple[object, int, int, bytes]], read_size: int) -> None: ...
    def close(self) -> None: ...

class Folded(Segments):
    def __init__(self, meter: Meter, source: Segments, order: Order, fold: Fold, final: bool) -> None: ...
    @property
    def folded(self) -> int: ...
