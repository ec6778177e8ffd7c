from collections.abc import Callable

from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import Sink
from engine.jit.runtime.held_values import HeldValues
from engine.jit.runtime.machine import Machine

MAX_FIELDS: int
OPERATIONS: dict[str, int]

def reduce_compiled(
    machine: Machine, groups: Groups, values: HeldValues, reduce: Callable[[Groups, Sink, int], None]
) -> None: ...
