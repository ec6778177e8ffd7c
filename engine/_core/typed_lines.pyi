from collections.abc import Callable

from .meter import Meter
from .scanners import Scanner
from .segments import Segments
from .sink import Sink

class TypedLineWriter(Sink):
    def __init__(self, meter: Meter, write: Callable[[bytes], object]) -> None: ...
    def put_segments(self, source: Segments) -> None: ...

class TypedLineSegments(Segments):
    def __init__(self, meter: Meter, lines: Scanner, path: str, sorted: bool) -> None: ...
