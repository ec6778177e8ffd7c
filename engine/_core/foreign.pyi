from collections.abc import Callable

from .counts import KeyWatcher
from .meter import Meter
from .sink import Sink

VERSION: str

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

class ForeignMapper(Sink):
    def __init__(self, meter: Meter, caller: Caller) -> None: ...

class ForeignReducer(KeyWatcher):
    def __init__(self, meter: Meter, caller: Caller) -> None: ...
