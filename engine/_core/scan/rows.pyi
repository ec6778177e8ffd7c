from typing import BinaryIO, Protocol, Self, final

from engine._core.base.meter import Meter
from engine.formats.tables.dialect import Dialect
from engine.formats.text.lines import TextOptions

class _Faults(Protocol):
    def too_long(self, offset: int, start: bytes) -> None: ...
    def unclosed(self, offset: int, start: bytes) -> None: ...
    def undecodable(self, offset: int, row: bytes, error: UnicodeDecodeError) -> None: ...

class Sieve: ...

@final
class RowScanner:
    def __new__(
        cls,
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
    ) -> Self: ...
    @property
    def position(self) -> int: ...

@final
class QuoteLookback:
    def __new__(cls, separator: int, quote: int, longest: int) -> Self: ...
    @property
    def inside(self) -> bool: ...
    @property
    def decided(self) -> bool: ...
    def take(self, block: bytes) -> None: ...

def row_starts(text: bytes, dialect: Dialect, least: int, footer: int) -> tuple[int, int]: ...
