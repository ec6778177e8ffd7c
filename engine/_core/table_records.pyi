from collections.abc import Sequence
from typing import Any, Protocol, Self, final

from engine.formats.table_columns import Source

from .rows import RowScanner
from .sink import Sink

class _Rules(Protocol):
    def convert(self, place: int, field: Any) -> object: ...
    def bad_value(self, offset: int, row: bytes, place: int, field: Any, error: Exception) -> None: ...
    def bad_width(self, offset: int, row: bytes, width: int) -> None: ...

class ListRecords:
    def __init__(self, rows: RowScanner, bare_lines: bool) -> None: ...
    def feed(self, sink: Sink) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[int, Any]: ...

@final
class TupleRecords(ListRecords):
    def __init__(
        self,
        rows: RowScanner,
        columns: Sequence[Source],
        widest: int,
        skips_blank: bool,
        rules: _Rules,
    ) -> None: ...
    @property
    def empty_rows(self) -> int: ...
