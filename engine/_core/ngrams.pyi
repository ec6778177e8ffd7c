from collections.abc import Callable

from .meter import Meter
from .sink import Sink
from .words import TextMapper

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
