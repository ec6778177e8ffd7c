from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink
from engine.lib._words import TextMapper

@final
class NGramsMapper(TextMapper):
    def __init__(
        self,
        meter: Meter,
        out: Sink,
        n: int,
        phrases: tuple[bytes, bytes],
        lower: bool,
        count_partial: Callable[[int], object],
    ) -> None: ...
