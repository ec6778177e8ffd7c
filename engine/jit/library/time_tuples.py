"""The named tuples of `time` and `datetime`, which compiled code holds as the moment or the day that they describe."""

import time
from abc import abstractmethod
from typing import ClassVar

from engine.jit.emitting.flow import Flow, integer
from engine.jit.emitting.stand_ins import StandIn
from engine.jit.emitting.symbols import Data, Symbol, Tuple
from engine.jit.emitting.types import INT, OBJECT, Type
from engine.jit.frontend.libraries import operate
from engine.jit.frontend.operators import call_python, get_item
from engine.jit.library import _dates


class _TimeTuple(StandIn):
    parts: ClassVar[dict[str, int]]
    """What its first fields are, by their names."""

    @abstractmethod
    def build(self, flow: Flow) -> Data: ...

    def as_data(self, flow: Flow) -> Data:
        with flow.handled_by(None):
            return flow.narrow(self.build(flow), OBJECT)

    def _read(self, flow: Flow, part: int) -> Data:
        with flow.handled_by(None):
            return operate(flow, _dates, "part", self.held, integer(part), gives=Type(INT))

    def get_item(self, flow: Flow, index: Symbol) -> Symbol:
        place = index.word if isinstance(index, Data) and index.type.kinds == INT else None
        if isinstance(place, int) and 0 <= place < len(self.parts):
            return self._read(flow, list(self.parts.values())[place])
        return get_item(flow, self.as_data(flow), index)

    def get_slice(self, flow: Flow, bounds: slice) -> Symbol | None:
        parts = list(self.parts.values())
        if bounds.step is not None or bounds.stop is None or not 0 <= (bounds.start or 0) <= bounds.stop <= len(parts):
            return None
        return Tuple([self._read(flow, part) for part in parts[bounds]])

    def attribute(self, flow: Flow, name: str, only_checks: bool) -> Symbol | None:
        return self._read(flow, self.parts[name]) if name in self.parts else None

    def call_method(self, flow: Flow, name: str, arguments: list[Symbol], named: dict[str, Symbol]) -> None:
        return None


class IsoCalendar(_TimeTuple):
    """It holds any day."""

    parts: ClassVar = {"year": _dates.ISO_YEAR, "week": _dates.ISO_WEEK, "weekday": _dates.ISO_WEEKDAY}

    def build(self, flow: Flow) -> Data:
        return call_python(flow, "isocalendar", [self.held])


class StructTime(_TimeTuple):
    """One that knows no zone. It holds a DATETIME in whole seconds."""

    parts: ClassVar = {
        **{f"tm_{name}": part for part, name in enumerate(("year", "mon", "mday", "hour", "min", "sec"))},
        "tm_wday": _dates.WEEKDAY,
        "tm_yday": _dates.DAY_OF_YEAR,
    }
    is_summer: ClassVar[int | None] = -1
    """Its `tm_isdst`, if that is fixed."""

    def build(self, flow: Flow) -> Data:
        return call_python(flow, "timetuple", [self.held])


class UtcStructTime(StructTime):
    is_summer = 0

    def build(self, flow: Flow) -> Data:
        return call_python(flow, time.gmtime, [operate(flow, _dates, "timegm", self.held)])


class LocalStructTime(StructTime):
    """It holds a ZONED."""

    is_summer = None

    def build(self, flow: Flow) -> Data:
        return call_python(flow, time.localtime, [call_python(flow, "timestamp", [self.held])])
