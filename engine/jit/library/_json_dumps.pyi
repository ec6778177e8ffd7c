from collections.abc import Callable
from typing import Any

OPERATIONS: dict[str, int]

class Style:
    def __init__(
        self,
        dumps: Callable[[Any], str],
        separators: tuple[str, str] | None = None,
        ensure_ascii: bool = True,
        sort_keys: bool = False,
    ) -> None: ...
