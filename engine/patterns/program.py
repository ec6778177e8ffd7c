"""A pattern as the native matcher takes it. `csrc/regex.h` says what each part means."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

Code = IntEnum(
    "Code",
    "TEXT ONE POSSESSIVE GREEDY LAZY SAVE JUMP PREFER_NEXT PREFER_OTHER START_LOOP GREEDY_LOOP LAZY_LOOP MARK CUT "
    "REWIND BACK SAME IF_GROUP TEXT_START LINE_START TEXT_END LAST_LINE_END LINE_END BOUNDARY FAIL MATCH",
    start=0,
)
RUNS = (Code.POSSESSIVE, Code.GREEDY, Code.LAZY)
UNBOUNDED = 2**32 - 1
MAX_PREFIX = 4

# Sets of bytes are masks of 256 bits.
ALL_BYTES = 2**256 - 1
ASCII = 2**128 - 1
BEYOND_ASCII = ALL_BYTES - ASCII


class Step:
    def __init__(
        self, code: Code, set: int = 0, other: int = 0, slot: int = 0, least: int = 0, most: int = 0, text: bytes = b""
    ) -> None:
        self.code, self.set, self.other, self.slot = code, set, other, slot
        self.least, self.most, self.text = least, most, text


class CharacterSet(NamedTuple):
    starts: int
    """The bytes that a member may start with. In UTF-8 it has either all of those beyond ASCII or none."""
    members_on_page: Callable[[int], bytes] | None = None
    """If only some characters beyond ASCII are members: a flag for each of a page's 256 code points."""


class Program:
    def __init__(self, pattern: re.Pattern[Any]) -> None:
        self.pattern = pattern
        self.is_utf8 = isinstance(pattern.pattern, str)
        self.steps: list[Step] = []
        self.sets: list[CharacterSet] = []
        self.slots = 2 * pattern.groups + 3
        self.is_anchored = False
        self.leading_run = -1
        self.prefix: list[int] = []

    def number_of(self, characters: CharacterSet) -> int:
        if characters not in self.sets:
            self.sets.append(characters)
        return self.sets.index(characters)
