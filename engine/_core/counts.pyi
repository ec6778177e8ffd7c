from .meter import Meter
from .sink import Sink

class KeyWatcher(Sink): ...

class Pruner(Sink):
    def __init__(self, meter: Meter, out: Sink, least: int) -> None: ...
