from typing import final

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.sort_buffer import SortBuffer
from engine._core.sinks.sink import Sink

@final
class Collector(Sink):
    def __init__(self, meter: Meter, memory: int, fold: Fold | None, buffer: SortBuffer) -> None: ...
    def finish(self) -> SortBuffer: ...
