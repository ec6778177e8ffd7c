from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

class BadOutput(Exception): ...

@final
class LineWriter(Sink):
    def __init__(
        self, meter: Meter, write: Callable[[memoryview], object], text: Sink, keys: bool, values: bool
    ) -> None: ...

@final
class FrameWriter(Sink):
    def __init__(self, meter: Meter, write: Callable[[memoryview], object], sized: bool) -> None: ...

class PairReader:
    @property
    def stored_bytes(self) -> int: ...
    def drop_rest(self) -> None: ...
    def read(self, descriptor: int) -> int: ...
    def feed(self, data: bytes) -> None: ...
    def finish(self) -> None: ...

@final
class LineReader(PairReader):
    def __init__(
        self, out: Sink, separator: bytes, key_fields: int, errors: str | None = None, unpads: bool = False
    ) -> None: ...

@final
class FrameReader(PairReader):
    def __init__(self, out: Sink, typed: bool) -> None: ...
