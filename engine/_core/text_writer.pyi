from collections.abc import Callable

from .meter import Meter
from .sink import Sink

class TextWriter(Sink):
    def __init__(
        self,
        meter: Meter,
        write: Callable[[memoryview], object],
        separator: bytes,
        raw: bool,
        advice: str | None = None,
    ) -> None: ...
