from re import Pattern
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import ObjectSink, Sink

@final
class RegexMapper(ObjectSink):
    def __init__(self, meter: Meter, out: Sink, pattern: Pattern[Any], group: int | str, needed: bytes) -> None: ...
