from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.scan.scanners import Scanner

@final
class ShortLines(Scanner):
    def __init__(
        self, meter: Meter, lines: Scanner, limit: int, delimiter_size: int, skipped: Callable[[int], object]
    ) -> None: ...
