from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class Pruner(Sink):
    def __init__(self, meter: Meter, out: Sink, least: int) -> None: ...
