from collections.abc import Callable
from typing import Any

from .meter import Meter
from .scanners import Scanner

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
