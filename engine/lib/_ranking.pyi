from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class ValuesAsKeys(Sink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...

@final
class Ranker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool, limit: int | None) -> None: ...

@final
class Unranker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool, limit: int | None) -> None: ...

@final
class StableRanker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool) -> None: ...

@final
class StableUnranker(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool) -> None: ...
