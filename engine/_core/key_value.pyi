from .meter import Meter
from .scanners import Scanner

class KeyValueScanner(Scanner):
    def __init__(self, meter: Meter, lines: Scanner, separator: bytes) -> None: ...
