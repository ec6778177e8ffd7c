from collections.abc import Callable

from engine._core.meter import Meter
from engine._core.scanners import Scanner

class ShortLines(Scanner):
    def __init__(
        self, meter: Meter, lines: Scanner, limit: int, delimiter_size: int, skipped: Callable[[int], object]
    ) -> None: ...
