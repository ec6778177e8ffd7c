from collections.abc import Callable
from typing import Any

from .meter import Meter
from .sink import Sink

class JsonWriter(Sink):
    def __init__(
        self,
        meter: Meter,
        write: Callable[[bytes | bytearray], object],
        encode: Callable[[Any], bytes],
        encode_any: Callable[[Any], bytes],
        value_only: bool,
    ) -> None: ...
