from collections.abc import Callable
from typing import final

from engine._core.shuffle.order import KeySorting, Partitioning
from engine._core.shuffle.value_order import ValueRanking
from engine.jit.runtime.machine import Machine

IS_DESCENDING: int
IN_TUPLE: int

@final
class Call:
    def __init__(self, make_machine: Callable[[], Machine], patience: int) -> None: ...

@final
class CompiledPartitioning(Partitioning):
    def __init__(self, call: Call, interpreter: Partitioning) -> None: ...

@final
class CompiledKeySorting(KeySorting):
    def __init__(self, call: Call, interpreter: KeySorting) -> None: ...

@final
class CompiledValueRanking(ValueRanking):
    def __init__(self, call: Call) -> None: ...
