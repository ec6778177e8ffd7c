from typing import BinaryIO, Protocol, final

from engine.formats.lines import TextOptions
from engine.formats.table_dialect import Dialect

from .meter import Meter

class _Faults(Protocol):
    def too_long(self, offset: int, start: bytes) -> None: ...
    def unclosed(self, offset: int, start: bytes) -> None: ...
    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None: ...

class Sieve: ...

@final
class RowScanner:
    def __init__(
        self,
        meter: Meter,
        stream: BinaryIO,
        dialect: Dialect,
        text: TextOptions,
        faults: _Faults,
        *,
        position: int = 0,
        inside: bool = False,
        after: int = -1,
        until: int = ...,
        sieve: Sieve | None = None,
        footer: int = 0,
        finds_closing: bool = False,
    ) -> None: ...
    @property
    def position(self) -> int: ...

@final
class QuoteLookback:
    def __init__(self, separator: int, quote: int, longest: int) -> None: ...
    @property
    def inside(self) -> bool: ...
    @property
    def decided(self) -> bool: ...
    def take(self, block: bytes) -> None: ...

def row_starts(text: bytes, dialect: Dialect, least: int, footer: int) -> tuple[int, int]: ...
