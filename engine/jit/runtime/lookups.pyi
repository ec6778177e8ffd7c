from typing import Any

GLOBAL: int
CELL: int
OWN: int
INHERITED: int
FIELD: int
ITEM: int
TYPE: int
MISSING: object

def look_up(how: int, owner: object, name: object) -> Any: ...
def are_unchanged(watched: list[tuple[int, object, object, object]]) -> bool: ...
