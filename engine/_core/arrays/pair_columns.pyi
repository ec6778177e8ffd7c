from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class PairColumns(Sink):
    def __init__(self, meter: Meter) -> None: ...
    def columns(self) -> tuple[Any, Any]: ...
