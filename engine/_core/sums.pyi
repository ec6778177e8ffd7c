from .folds import Fold
from .meter import Meter

class SumFold(Fold):
    def __init__(self, meter: Meter, mean: bool = False) -> None: ...
