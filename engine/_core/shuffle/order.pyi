from collections.abc import Callable
from typing import Any, final

MAX_PARTITIONS: int

class Partitioning:
    def choose(self, key: object, count: int) -> int: ...

@final
class PythonPartitioning(Partitioning):
    def __init__(self, function: Callable[[Any, int], int]) -> None: ...
    @property
    def function(self) -> Callable[[Any, int], int]: ...

class KeySorting: ...

@final
class PythonKeySorting(KeySorting):
    def __init__(self, function: Callable[[Any], object]) -> None: ...
    @property
    def function(self) -> Callable[[Any], object]: ...

@final
class Order:
    def __init__(
        self,
        partitions: int = 1,
        partitioning: Partitioning | None = None,
        sorting: KeySorting | None = None,
        sort_values: object = False,
    ) -> None: ...

def partition_start(partition: int, partitions: int) -> bytes: ...
