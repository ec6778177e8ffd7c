from typing import Any

from .meter import Meter
from .sink import Sink

class Origins(Sink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...
    def offset_of(self, index: int) -> int | None: ...

def waiting_pairs(sink: Sink) -> list[tuple[Any, Any]]: ...
