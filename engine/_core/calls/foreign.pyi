from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.calls.key_watcher import KeyWatcher
from engine._core.sinks.sink import Sink

VERSION: str

@final
class Caller:
    def __init__(
        self,
        out: Sink,
        each: int,
        finish: int,
        state_size: int,
        parameter: object,
        increment: Callable[[str, str, int], object],
    ) -> None: ...

@final
class ForeignMapper(Sink):
    def __init__(self, meter: Meter, caller: Caller) -> None: ...

@final
class ForeignReducer(KeyWatcher):
    def __init__(self, meter: Meter, caller: Caller) -> None: ...
