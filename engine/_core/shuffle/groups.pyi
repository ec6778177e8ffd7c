from typing import Self, final

from engine._core.shuffle.order import Order
from engine._core.shuffle.segments import Segments
from engine._core.sinks.sink import Sink

@final
class Groups:
    groups: int
    records: int
    def __new__(cls, source: Segments, order: Order, distinct: bool = False) -> Self: ...
    def largest(self) -> tuple[int, object]: ...
    def feed(self, sink: Sink) -> None: ...
    def feed_counts(self, sink: Sink) -> None: ...
