from typing import final

from engine._core.base.meter import Meter
from engine._core.shuffle.sort_buffer import SortBuffer
from engine._core.sinks.sink import Sink

@final
class PinnedCollector(Sink):
    def __init__(self, meter: Meter, buffer: SortBuffer) -> None: ...
    def move_to(self, partition: int) -> None: ...
    def finish(self) -> SortBuffer: ...
