from typing import final

from engine._core.base.meter import Meter
from engine._core.sinks.sink import Sink

class TextMapper(Sink): ...

@final
class WordsMapper(TextMapper):
    def __init__(self, meter: Meter, out: Sink, lower: bool) -> None: ...
