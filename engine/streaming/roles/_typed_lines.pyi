from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.scan.scanners import Scanner
from engine._core.shuffle.segments import Segments
from engine._core.sinks.sink import Sink

@final
class TypedLineWriter(Sink):
    def __init__(self, meter: Meter, write: Callable[[bytes], object]) -> None: ...
    def put_segments(self, source: Segments) -> None: ...

@final
class TypedLineSegments(Segments):
    def __init__(self, meter: Meter, lines: Scanner, path: str, sorted: bool) -> None: ...
