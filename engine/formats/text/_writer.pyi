from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class TextWriter(Sink):
    def __init__(
        self,
        meter: Meter,
        write: Callable[[memoryview], object],
        separator: bytes,
        raw: bool,
        advice: str | None = None,
        errors: str = "surrogateescape",
        missing_key: str | None = None,
    ) -> None: ...
    def align_missing_keys(self, may_have_heading: bool) -> None: ...
    @property
    def key_fields(self) -> int: ...
    @property
    def keyed_width(self) -> int: ...
    @property
    def heading_width(self) -> int: ...
    @property
    def wrote_keyless(self) -> bool: ...
