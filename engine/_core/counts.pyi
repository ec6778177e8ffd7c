from .meter import Meter
from .sink import Sink

class KeyWatcher(Sink): ...

class PairCounter(KeyWatcher):
    def __init__(self, meter: Meter, out: Sink) -> None: ...

class Pruner(Sink):
    def __init__(self, meter: Meter, out: Sink, least: int) -> None: ...
