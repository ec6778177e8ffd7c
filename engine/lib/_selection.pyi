from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.columns import ColumnSink
from engine._core.sinks.sink import Sink

class Shape(IntEnum):
    NOTHING = 0
    ONE = 1
    SEVERAL = 2
    JOINED = 3

@final
class FieldSelector(ColumnSink):
    def __init__(
        self,
        meter: Meter,
        out: Sink,
        separator: bytes,
        with_key: bool,
        by_name: bool,
        choose: Callable[[], Sequence[tuple[Shape, Sequence[tuple[int, int | None]]]] | None],
        too_short: Callable[[int, int, int, Any], None],
    ) -> None: ...
