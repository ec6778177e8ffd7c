from .meter import Meter
from .sink import Sink

class ValueSorter(Sink):
    def __init__(self, meter: Meter, collector: Sink, function: object) -> None: ...
