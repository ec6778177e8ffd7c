from enum import IntEnum
from typing import final

class Stopped(BaseException): ...

class Phase(IntEnum):
    READING = 0
    USER_CODE = 1
    SORTING = 2
    SPILLING = 3
    MERGING = 4
    WRITING = 5

@final
class Meter:
    stopped: int
    ticks: int
    records_read: int
    merged_bytes: int
    offset: int
    @property
    def sorting(self) -> bool: ...
    def enter(self, phase: Phase) -> Phase: ...
    def times(self) -> dict[str, float]: ...
