from .meter import Meter
from .sink import Sink

class TextMapper(Sink): ...

class WordsMapper(TextMapper):
    def __init__(self, meter: Meter, out: Sink, lower: bool) -> None: ...
