from collections.abc import Callable
from typing import Any, final

OPERATIONS: dict[str, int]

@final
class Memo:
    def __init__(self, function: Callable[..., Any], names: tuple[str, ...]) -> None: ...
