from enum import IntEnum
from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

TYPED: int

class Form(IntEnum):
    IN_FILE = 0
    AS_TEXT = 1
    ON_PIPE = 2
    RAWBYTES = 3
    TYPEDBYTES = 4

@final
class Recoder(Sink):
    def __init__(self, meter: Meter, out: Sink, key_kind: int, value_kind: int, form: Form) -> None: ...

@final
class Sizer(Sink):
    def __init__(self, meter: Meter, out: Sink, key_kind: int, value_kind: int) -> None: ...
    @property
    def stored_bytes(self) -> int: ...
