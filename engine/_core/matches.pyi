from re import Pattern
from typing import Any

from .meter import Meter
from .sink import ObjectSink, Sink

class RegexMapper(ObjectSink):
    def __init__(self, meter: Meter, out: Sink, pattern: Pattern[Any], group: int | str, needed: bytes) -> None: ...
