from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class ValueSorter(Sink):
    def __init__(self, meter: Meter, collector: Sink, function: object) -> None: ...
