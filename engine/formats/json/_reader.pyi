from collections.abc import Callable
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.scan.scanners import Scanner
from engine._core.sinks.sink import Sink

ABSENT: object

@final
class JsonScanner(Scanner):
    def __init__(
        self,
        meter: Meter,
        lines: Scanner,
        *,
        decode: Callable[[bytes], Any],
        recover: Callable[[int, bytes, Exception | None], list[Any]],
        finish: Callable[[Any], Any] | None,
        pairs: bool,
        fields: list[tuple[bytes, int]],
        picks: bool,
        on_end: Callable[[int, list[int]], None],
        shape: object,
    ) -> None: ...

@final
class DecodingSink(Sink):
    def __init__(self, meter: Meter, out: Sink, *, scanner: JsonScanner) -> None: ...
    def put(self, offset: object, line: object) -> int: ...
