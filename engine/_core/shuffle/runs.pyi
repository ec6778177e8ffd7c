from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.shuffle.segments import Segments
from engine._core.sinks.sink import Sink

@final
class SegmentWriter(Sink):
    size: int
    largest: int
    segments: int
    def __init__(self, meter: Meter, write: Callable[[memoryview], object]) -> None: ...
    def write_run(self, source: Segments, expected_size: int) -> None: ...

def pipe_segments(source: Segments, descriptor: int) -> None: ...
