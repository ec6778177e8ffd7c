from collections.abc import Callable, Sequence
from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class Relay(Sink):
    def __init__(
        self,
        meter: Meter,
        open: Callable[[], Sink],
        close: Callable[[int], object] | None = None,
        discard: Callable[[], object] | None = None,
    ) -> None: ...
    def let_go(self) -> None: ...

def linked(sinks: Sequence[Sink]) -> Sink: ...
