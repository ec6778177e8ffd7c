from enum import IntEnum

from engine._core.sinks.sink import Sink

class Kind(IntEnum):
    INTS = 0
    FLOATS = 1
    STRS = 2
    BYTESES = 3
    BOOLS = 4
    NONES = 5
    OBJECTS = 6
    TUPLES = 7

class ColumnSink(Sink): ...
