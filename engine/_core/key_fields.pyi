from collections.abc import Iterable

from engine._core.order import KeySorting, Partitioning

_Spec = tuple[int, int, int, int, bool, bool]

class FieldPartitioning(Partitioning):
    def __init__(self, specs: Iterable[_Spec], separator: bytes) -> None: ...

class FieldSorting(KeySorting):
    def __init__(self, specs: Iterable[_Spec], separator: bytes) -> None: ...
