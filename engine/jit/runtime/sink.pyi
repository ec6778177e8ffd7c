from collections.abc import Callable
from typing import final

from engine._core.base.meter import Meter
from engine._core.scan.scanners import Scanner
from engine._core.sinks.sink import Sink
from engine.jit.runtime.machine import Machine

@final
class CompiledMapper(Sink):
    def __init__(self, meter: Meter, machine: Machine, interpreter: Sink) -> None: ...
    def take_json_lines(self, lines: Scanner, shape: object, decoding: Callable[[Meter, Sink], Sink]) -> int: ...
