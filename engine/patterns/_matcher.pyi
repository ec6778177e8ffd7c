import re
from functools import lru_cache
from typing import Any, final

from engine.patterns.program import Program

@lru_cache(maxsize=16)
def matcher_of(pattern: re.Pattern[Any]) -> Matcher | None: ...

@final
class Matcher:
    def __init__(self, program: Program) -> None: ...
    def find(self, text: bytes, where: int = ...) -> list[tuple[list[tuple[int, int]], int | None]] | None: ...
