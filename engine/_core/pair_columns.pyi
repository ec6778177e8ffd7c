from typing import Any

from .meter import Meter
from .sink import Sink

class PairColumns(Sink):
    def __init__(self, meter: Meter) -> None: ...
    def columns(self) -> tuple[Any, Any]: ...
