from .meter import Meter

class Segments:
    @property
    def meter(self) -> Meter: ...
