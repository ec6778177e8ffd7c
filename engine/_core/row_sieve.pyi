from collections.abc import Callable
from typing import final

from engine.formats.table_rows import Shape

from .meter import Meter
from .rows import Sieve

@final
class RowSieve(Sieve):
    def __init__(
        self, meter: Meter, shape: Shape, quote: int, keeps: Callable[[int, bytes, list[bytes], bool, bool, int], bool]
    ) -> None: ...
    @property
    def empty_rows(self) -> int: ...
