from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class Origins(Sink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...
    def offset_of(self, index: int) -> int | None: ...

def waiting_pairs(sink: Sink) -> list[tuple[Any, Any]]: ...
