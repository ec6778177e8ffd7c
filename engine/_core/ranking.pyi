from .meter import Meter
from .sink import Sink

class ValuesAsKeys(Sink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...

class Ranker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool, limit: int | None) -> None: ...

class Unranker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool, limit: int | None) -> None: ...

class StableRanker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool) -> None: ...

class StableUnranker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool) -> None: ...
