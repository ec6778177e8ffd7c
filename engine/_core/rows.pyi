from typing import BinaryIO, Protocol, final

from engine.formats.lines import TextOptions

from .meter import Meter

class _Faults(Protocol):
    def too_long(self, offset: int, start: bytes) -> None: ...
    def unclosed(self, offset: int, start: bytes) -> None: ...
    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None: ...

@final
class RowScanner:
    def __init__(
        self,
        meter: Meter,
        stream: BinaryIO,
        separator: bytes,
        quoting: bool,
        text: TextOptions,
        faults: _Faults,
        position: int,
        inside: bool,
        after: int,
        until: int,
    ) -> None: ...
    @property
    def position(self) -> int: ...

@final
class QuoteLookback:
    def __init__(self, separator: int, longest: int) -> None: ...
    @property
    def inside(self) -> bool: ...
    @property
    def decided(self) -> bool: ...
    def take(self, block: bytes) -> None: ...

def row_starts(text: bytes, separator: bytes, quoting: bool, least: int) -> tuple[int, int]: ...
