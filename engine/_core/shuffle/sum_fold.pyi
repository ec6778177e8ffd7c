from typing import final

from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold

@final
class SumFold(Fold):
    def __init__(self, meter: Meter, mean: bool = False) -> None: ...
