from collections.abc import Callable
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.columns import ColumnSink
from engine._core.sinks.sink import Sink

@final
class Memory(bytearray): ...  # it is only a buffer, but before Python 3.12 NumPy's types have no name for one

@final
class Batcher(ColumnSink):
    def __init__(
        self,
        meter: Meter,
        size: int,
        on_pairs: Callable[[list[Any], list[Any], int], None],
        on_columns: Callable[[Memory, list[tuple[Memory, Memory, Memory, dict[int, Any] | None]]], None],
    ) -> None: ...

def put_arrays(out: Sink, keys: list[Any], values: list[Any], count: int) -> None: ...
def cells_as_list(cells: Any, text: Any, is_text: bool) -> list[Any]: ...
def cells_equal_to(cells: Any, text: Any, wanted: bytes) -> Memory: ...
def fixed_width_as_cells(items: Any, width: int, is_text: bool) -> tuple[Memory, Memory]: ...
