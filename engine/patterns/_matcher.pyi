import re
from typing import Any, final

from engine.patterns.program import Program

def matcher_of(pattern: re.Pattern[Any]) -> Matcher | None: ...

@final
class Matcher:
    def __init__(self, program: Program) -> None: ...
    def find(self, text: bytes, where: int = ...) -> list[tuple[list[tuple[int, int]], int | None]] | None: ...
