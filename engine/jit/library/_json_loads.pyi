from typing import final

PRUNED: int
OPERATIONS: dict[str, int]

@final
class Selection:
    is_whole: bool
    def member(self, name: str) -> tuple[int, Selection]: ...
    def items(self) -> Selection: ...

@final
class Parser:
    def __init__(self, raises: bool) -> None: ...
    @property
    def selection(self) -> Selection: ...
