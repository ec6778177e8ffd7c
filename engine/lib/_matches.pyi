from re import Pattern
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import ObjectSink, Sink, WritingSink
from engine.patterns._matcher import Matcher

@final
class Sieve:
    def __init__(self, literal: Matcher | None) -> None: ...

@final
class ReMapper(ObjectSink):
    def __init__(self, meter: Meter, out: Sink, pattern: Pattern[Any], group: int, sieve: Sieve) -> None: ...

@final
class RegexMapper(WritingSink):
    def __init__(
        self, meter: Meter, out: Sink, pattern: Pattern[Any], group: int, matcher: Matcher, sieve: Sieve
    ) -> None: ...
