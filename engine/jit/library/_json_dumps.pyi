from collections.abc import Callable
from typing import Any, final

OPERATIONS: dict[str, int]

@final
class Style:
    def __init__(
        self,
        dumps: Callable[[Any], str],
        separators: tuple[str, str] | None = None,
        ensure_ascii: bool = True,
        sort_keys: bool = False,
    ) -> None: ...
