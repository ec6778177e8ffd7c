from collections.abc import Callable
from typing import Any

from .meter import Meter
from .scanners import Scanner
from .sink import Sink

class JsonScanner(Scanner):
    def __init__(
        self,
        meter: Meter,
        lines: Scanner,
        decode: Callable[[bytes], Any],
        recover: Callable[[int, bytes, Exception], list[Any]],
        finish: Callable[[Any], Any] | None,
        pairs: bool,
        fields: list[tuple[bytes, int]],
    ) -> None: ...

class JsonWriter(Sink):
    def __init__(
        self,
        meter: Meter,
        write: Callable[[bytes | bytearray], object],
        encode: Callable[[Any], bytes],
        encode_any: Callable[[Any], bytes],
        value_only: bool,
    ) -> None: ...
