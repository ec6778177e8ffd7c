from engine._core.base.meter import Meter

class Segments:
    @property
    def meter(self) -> Meter: ...
