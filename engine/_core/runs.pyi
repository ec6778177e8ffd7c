from collections.abc import Callable

from .meter import Meter
from .order import Order
from .segments import Segments
from .sink import Sink
from .sort_buffer import SortBuffer

class SegmentWriter(Sink):
    size: int
    largest: int
    segments: int
    def __init__(self, meter: Meter, write: Callable[[memoryview], object]) -> None: ...
    def copy(self, source: Segments, expected_size: int) -> None: ...
    def write_index(self) -> None: ...

def pipe_segments(source: Segments, descriptor: int) -> None: ...

class RunIndex:
    source: object
    end: int
    def sample(self, share: float, order: Order) -> bytes: ...
    def find(self, bound: bytes) -> int: ...
    def close(self) -> None: ...

class BufferIndex(RunIndex):
    def __init__(self, buffer: SortBuffer) -> None: ...

class FileIndex(RunIndex):
    def __init__(self, path: bytes, size: int) -> None: ...
