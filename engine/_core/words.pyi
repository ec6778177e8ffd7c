from .meter import Meter
from .sink import Sink

class WordsMapper(Sink):
    def __init__(self, meter: Meter, out: Sink, lower: bool) -> None: ...
