from typing import final

from engine._core.shuffle.order import KeySorting, Partitioning
from engine._core.shuffle.value_order import ValueRanking
from engine.jit.runtime.machine import Machine

@final
class CompiledPartitioning(Partitioning):
    def __init__(self, machine: Machine, interpreter: Partitioning) -> None: ...

@final
class CompiledKeySorting(KeySorting):
    def __init__(self, machine: Machine, interpreter: KeySorting) -> None: ...

@final
class CompiledValueRanking(ValueRanking):
    def __init__(self, machine: Machine) -> None: ...
