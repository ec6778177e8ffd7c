from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

class ValueRanking: ...

@final
class ValueSorter(Sink):
    def __init__(
        self, meter: Meter, collector: Sink, function: object, ranking: ValueRanking | None = None
    ) -> None: ...
