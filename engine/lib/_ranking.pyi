from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

class RankingSink(Sink):
    def __init__(self, meter: Meter, out: Sink, descending: bool = False, limit: int | None = None) -> None: ...

@final
class ValuesAsKeys(RankingSink): ...

@final
class Ranker(RankingSink): ...

@final
class Unranker(RankingSink): ...

@final
class StableRanker(RankingSink): ...

@final
class StableUnranker(RankingSink): ...
