from typing import Self, final

from engine._core.base.meter import Meter

class Fold:
    def __new__(cls, meter: Meter) -> Self: ...
    @property
    def takes_only_numbers(self) -> bool: ...

@final
class CountFold(Fold):
    def __init__(self, meter: Meter) -> None: ...

@final
class ExtremeFold(Fold):
    def __init__(self, meter: Meter, greatest: bool) -> None: ...
