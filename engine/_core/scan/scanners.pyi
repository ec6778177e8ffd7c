from collections.abc import Callable
from typing import Any, BinaryIO, Self, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

class Scanner:
    def __new__(cls, meter: Meter) -> Self: ...
    @property
    def position(self) -> int: ...
    def feed(self, sink: Sink) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[int, Any]: ...

@final
class LineScanner(Scanner):
    def __init__(
        self,
        meter: Meter,
        stream: BinaryIO,
        position: int,
        after: int,
        until: int,
        delimiter: bytes | None,
        drops_bom: bool,
        longest: int,
        too_long: Callable[[int, bytes], None],
        read_size: int,
    ) -> None: ...

@final
class ParagraphScanner(Scanner):
    def __init__(self, meter: Meter, lines: LineScanner, encoding: str | None) -> None: ...

@final
class Decoder(Scanner):
    def __init__(
        self,
        meter: Meter,
        source: Scanner,
        encoding: str,
        errors: str,
        undecodable: Callable[[int, bytes, UnicodeDecodeError], None],
    ) -> None: ...

def count_line_ends(data: bytes) -> int: ...
def pass_lines(data: bytes, at: int, most: int) -> tuple[int, int]: ...
