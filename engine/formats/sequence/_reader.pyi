from collections.abc import Callable
from typing import Any, BinaryIO, Self, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink
from engine.errors import InputError

@final
class ByteReader:
    def __init__(self, meter: Meter, stream: BinaryIO, path: str) -> None: ...
    @property
    def path(self) -> str: ...
    @property
    def position(self) -> int: ...
    def damaged(self, what: str) -> InputError: ...
    def peek(self, size: int) -> bytes: ...
    def read(self, size: int) -> bytes: ...
    def read_vint(self) -> int: ...

@final
class SequenceScanner:
    def __init__(
        self,
        source: ByteReader,
        key_kind: int,
        value_kind: int,
        sync: bytes,
        in_blocks: bool,
        decompress: Callable[[bytes, int], bytes] | None,
        decode: Callable[[bytes, int], bytes | None] | None,
        is_utf8: bool,
        float_text: Callable[[float, bool], str] | None,
        keeps_bytes: bool,
        serialized: bool,
        start: int,
        end: int,
        longest: int,
    ) -> None: ...
    def feed(self, sink: Sink) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[Any, Any]: ...
