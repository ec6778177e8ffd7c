from collections.abc import Callable
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class JsonWriter(Sink):
    def __init__(
        self,
        meter: Meter,
        write: Callable[[bytes | bytearray], object],
        encode: Callable[[Any], bytes],
        encode_any: Callable[[Any], bytes],
        value_only: bool,
    ) -> None: ...
