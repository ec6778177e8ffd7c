from engine._core.meter import Meter
from engine._core.sink import Sink

class Aggregator(Sink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...
