from collections.abc import Callable, Sequence

from engine._core.meter import Meter
from engine._core.sink import Sink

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
