from typing import final

from engine._core.base.meter import Meter
from engine._core.scan.scanners import Scanner

@final
class KeyValueScanner(Scanner):
    def __init__(self, meter: Meter, lines: Scanner, separator: bytes) -> None: ...
