from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.scan.rows import Sieve
from engine.formats.tables.rows import RowShape

@final
class RowSieve(Sieve):
    def __init__(
        self,
        meter: Meter,
        shape: RowShape,
        quote: int,
        keeps: Callable[[int, bytes, list[bytes], bool, bool, int], bool],
    ) -> None: ...
    @property
    def empty_rows(self) -> int: ...
