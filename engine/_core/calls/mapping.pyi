from collections.abc import Callable, Iterable
from typing import Any, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import ObjectSink, Sink

def emit(produced: object, sink: Sink) -> None: ...
def feed_pairs(pairs: Iterable[tuple[Any, Any]], sink: Sink) -> None: ...

@final
class PythonMapper(ObjectSink):
    def __init__(self, meter: Meter, function: Callable[..., object], context: object, out: Sink) -> None: ...

@final
class Holdback(ObjectSink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...
    def release(self) -> None: ...

@final
class RecordLoop(ObjectSink):
    def __init__(
        self,
        meter: Meter,
        head: Sink,
        batched: Iterable[Sink],
        failed: Callable[[BaseException, Any, Any], None],
        passed: Callable[[], None] | None,
    ) -> None: ...
