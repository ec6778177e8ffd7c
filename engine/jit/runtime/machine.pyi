from typing import Self, final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

DONE: int
OTHER_TYPES: int
FIRST_SITE: int
COUNTER_LIMIT: int

@final
class Workspace:
    def __new__(cls, size: int) -> Self: ...

@final
class Machine:
    is_paused: bool
    def __init__(
        self,
        meter: Meter,
        out: Sink | None,
        is_last: bool,
        only_numbers: bool,
        supervisor: object,
        workspace: Workspace,
    ) -> None: ...
    @property
    def records(self) -> int: ...
    @property
    def compiled_records(self) -> int: ...
    @property
    def python_calls(self) -> int: ...
    def install(
        self, address: int, constants: list[tuple[object, bool]], watched: list[tuple[int, object, object, object]]
    ) -> bool: ...
    def release(self) -> None: ...
