from collections.abc import Callable, Iterable
from typing import Any

from .meter import Meter
from .sink import ObjectSink, Sink

def emit(produced: object, sink: Sink) -> None: ...
def feed_pairs(pairs: Iterable[tuple[Any, Any]], sink: Sink) -> None: ...

class PythonMapper(ObjectSink):
    def __init__(self, meter: Meter, function: Callable[..., object], context: object, out: Sink) -> None: ...

class Holdback(ObjectSink):
    def __init__(self, meter: Meter, out: Sink) -> None: ...
    def release(self) -> None: ...

class RecordLoop(ObjectSink):
    def __init__(
        self,
        meter: Meter,
        head: Sink,
        batched: Iterable[Sink],
        failed: Callable[[BaseException, Any, Any], None],
        passed: Callable[[], None] | None,
    ) -> None: ...
