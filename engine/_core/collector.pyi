from .folds import Fold
from .meter import Meter
from .sink import Sink
from .sort_buffer import SortBuffer

class Collector(Sink):
    def __init__(self, meter: Meter, memory: int, fold: Fold | None, buffer: SortBuffer) -> None: ...
    def finish(self) -> SortBuffer: ...
