from collections.abc import Callable

from .meter import Meter
from .segments import Segments
from .sink import Sink

class SegmentWriter(Sink):
    size: int
    largest: int
    segments: int
    def __init__(self, meter: Meter, write: Callable[[memoryview], object]) -> None: ...
    def write_run(self, source: Segments, expected_size: int) -> None: ...

def pipe_segments(source: Segments, descriptor: int) -> None: ...
