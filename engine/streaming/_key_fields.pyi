from collections.abc import Iterable
from typing import Self, final

from engine._core.shuffle.order import KeySorting, Partitioning

_Spec = tuple[int, int, int, int, bool, bool]

@final
class FieldPartitioning(Partitioning):
    def __new__(cls, specs: Iterable[_Spec], separator: bytes) -> Self: ...

@final
class FieldSorting(KeySorting):
    def __new__(cls, specs: Iterable[_Spec], separator: bytes) -> Self: ...
