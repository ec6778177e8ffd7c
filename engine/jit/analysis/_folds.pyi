from typing import final

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.segments import Segments

@final
class FirstExtreme(Fold):
    def __init__(self, meter: Meter, numbers: Fold) -> None: ...

@final
class Counted(Fold):
    def __init__(self, meter: Meter, inner: Fold) -> None: ...

@final
class Refilled(Segments):
    def __init__(self, meter: Meter, source: Segments) -> None: ...
