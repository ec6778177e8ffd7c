from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

@final
class SequenceWriter(Sink):
    def __init__(
        self,
        meter: Meter,
        write: Callable[[memoryview], object],
        key_kind: int | None,
        value_kind: int | None,
        sync: bytes,
        header: Callable[[int, int], bytes],
        compress: Callable[[bytes], bytes] | None,
        block_size: int,
        blocks: object,
        plain: Callable[[object, int | None], object],
        misfit: Callable[[object, bool, int | None], Exception],
    ) -> None: ...

def hadoop_string(text: bytes) -> bytes: ...
