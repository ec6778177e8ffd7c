"""`datetime`, and the functions of `time` and `calendar` on a `struct_time`.

Each call tries a native operation. That gives ABSENT for anything unusual, and then Python makes the call.
"""

import sys
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from functools import partial
from inspect import signature
from types import ModuleType
from typing import Any

from engine.jit import purity
from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, assume, integer
from engine.jit.emitting.symbols import Data, Symbol
from engine.jit.emitting.types import (
    ABSENT,
    ANY,
    DATE,
    DATETIME,
    FLOAT,
    INT,
    NONE,
    OBJECT,
    STR,
    TIMEDELTA,
    TIMES,
    ZONED,
    Type,
)
from engine.jit.frontend.iteration import readable
from engine.jit.frontend.libraries import operate
from engine.jit.frontend.operators import call_python
from engine.jit.library import _date_text, _dates
from engine.jit.library.time_tuples import IsoCalendar, LocalStructTime, StructTime, UtcStructTime

_MOMENTS = DATETIME | ZONED
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo")
_UNITS = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")

# Each has the part that it reads, and the kinds that it gives.
_ATTRIBUTES = {
    **{name: (part, INT) for part, name in enumerate(_FIELDS[:-1])},
    "tzinfo": (_dates.ITS_ZONE, NONE | OBJECT),
    "days": (_dates.DAYS, INT),
    "seconds": (_dates.SECONDS, INT),
    "microseconds": (_dates.MICROSECONDS, INT),
}
_PLAIN_METHODS = {
    "weekday": (_dates.WEEKDAY, INT),
    "isoweekday": (_dates.ISO_WEEKDAY, INT),
    "toordinal": (_dates.ORDINAL, INT),
    "date": (_dates.ITS_DATE, DATE),
    "timestamp": (_dates.TIMESTAMP, FLOAT),
    "utcoffset": (_dates.UTC_OFFSET, TIMEDELTA | NONE),
    "total_seconds": (_dates.TOTAL_SECONDS, FLOAT),
}


class _Call:
    """One call or look-up of the user's, and the way to have Python do it."""

    def __init__(self, flow: Flow, by_python: Callable[[Type], Symbol], is_of_time: bool = True) -> None:
        """Unless `is_of_time`, the receiver may be another kind of object, whose result may be anything."""
        self.flow, self._by_python, self._is_of_time = flow, by_python, is_of_time

    def by_python(self, kinds: int = ANY.kinds) -> Symbol:
        return self._by_python(Type(kinds) if self._is_of_time else ANY)

    def attempt(self, module: ModuleType, name: str, *arguments: Symbol, gives: int) -> Symbol:
        return self.or_python(self.native(module, name, *arguments, gives=gives), gives)

    def native(self, module: ModuleType, name: str, *arguments: Symbol, gives: int) -> Data:
        passed = [readable(self.flow, each) for each in arguments]
        return operate(self.flow, module, name, *passed, gives=Type(gives | ABSENT))

    def or_python(self, found: Data, kinds: int) -> Symbol:
        is_absent = self.flow.has_kind(found, ABSENT)
        return self.flow.choose(is_absent, lambda: self.by_python(kinds), lambda: assume(found, ~ABSENT), is_rare=True)

    def as_struct(self, cls: type[StructTime], moment: Data) -> Symbol:
        """The struct_time of a moment. Where that is ABSENT, the record is given up."""

        def leave() -> None:
            self.by_python(OBJECT)  # It may raise what the user's code catches.
            self.flow.give_up_on_error()

        self.flow.when(self.flow.has_kind(moment, ABSENT), leave, is_rare=True)
        return cls(assume(moment, ~ABSENT))


def _arguments(flow: Flow, names: tuple[str, ...], given: tuple[Symbol, ...], named: dict[str, Symbol]) -> Data | None:
    """A tuple of them in that order, with ABSENT for those that are not given. None if Python would refuse them."""
    if len(given) > len(names) or not set(named) <= set(names[len(given) :]):
        return None
    symbols = [*given, *(named.get(name, NO_VALUE) for name in names[len(given) :])]
    return flow.tuple_on_stack([flow.data(each) for each in symbols])


def _with_zone(zone: Symbol | None) -> int:
    """The kinds of a datetime in that zone."""
    return DATETIME if zone is None or zone is NONE_VALUE else _MOMENTS | OBJECT


def _construct(first: date, call: _Call, /, *given: Symbol, **named: Symbol) -> Symbol:
    names = _FIELDS if isinstance(first, datetime) else _FIELDS[:3]
    by_name = dict(zip(_FIELDS, given, strict=False)) | named
    fields = _arguments(call.flow, _FIELDS, given, named)
    if fields is None or not set(_FIELDS[:3]) <= set(by_name) <= set(names):
        return call.by_python()
    gives = _with_zone(by_name.get("tzinfo")) if isinstance(first, datetime) else DATE
    return call.attempt(_dates, "combine", call.flow.literal(first), fields, gives=gives)


def _timedelta(call: _Call, /, *given: Symbol, **named: Symbol) -> Symbol:
    amounts = _arguments(call.flow, _UNITS, given, named)
    return call.by_python() if amounts is None else call.attempt(_dates, "make_timedelta", amounts, gives=TIMEDELTA)


def _timezone(call: _Call, offset: Symbol, /) -> Symbol:
    return call.attempt(_dates, "make_zone", offset, gives=OBJECT)


def _strptime(call: _Call, text: Symbol, format: Symbol, /) -> Symbol:
    may_name_zone = type(known := format.known()) is not str or "%Z" in known
    return call.attempt(_date_text, "strptime", text, format, gives=_MOMENTS | OBJECT * may_name_zone)


def _from_iso(kinds: int, call: _Call, text: Symbol, /) -> Symbol:
    return call.attempt(_date_text, "from_iso", text, integer(int(kinds == DATE)), gives=kinds)


def _from_timestamp(call: _Call, timestamp: Symbol, tz: Symbol = NONE_VALUE) -> Symbol:
    return call.attempt(_dates, "from_timestamp", timestamp, tz, integer(1), gives=_with_zone(tz) | OBJECT)


def _utc_from_timestamp(call: _Call, timestamp: Symbol, /) -> Symbol:
    if sys.version_info >= (3, 12):
        call.flow.give_up("`utcfromtimestamp`, which warns that it is deprecated,")
    return call.attempt(_dates, "from_timestamp", timestamp, NO_VALUE, integer(1), gives=DATETIME)


def _local_moment(call: _Call, timestamp: Symbol) -> Data:
    return call.native(_dates, "from_timestamp", timestamp, NONE_VALUE, integer(0), gives=ZONED)


def _date_from_timestamp(call: _Call, timestamp: Symbol, /) -> Symbol:
    return call.attempt(_dates, "part", _local_moment(call, timestamp), integer(_dates.ITS_DATE), gives=DATE)


def _from_ordinal(call: _Call, ordinal: Symbol, /) -> Symbol:
    return call.attempt(_dates, "from_ordinal", ordinal, gives=DATE)


def _gmtime(call: _Call, timestamp: Symbol, /) -> Symbol:
    moment = call.native(_dates, "from_timestamp", timestamp, NO_VALUE, integer(0), gives=DATETIME)
    return call.as_struct(UtcStructTime, moment)


def _localtime(call: _Call, timestamp: Symbol, /) -> Symbol:
    return call.as_struct(LocalStructTime, _local_moment(call, timestamp))


def _struct_from_text(call: _Call, text: Symbol, format: Symbol, /) -> Symbol:
    known = format.known()
    if type(known) is not str or not _date_text.can_read(known) or "%z" in known:
        return call.by_python()
    moment = call.native(_date_text, "strptime", text, format, gives=DATETIME)
    return call.as_struct(StructTime, call.native(_dates, "to_whole_seconds", moment, gives=DATETIME))


def _of_struct(flow: Flow, function: object, others: list[Symbol], struct: StructTime) -> Symbol | None:
    """A call whose last argument is the struct_time."""
    call = _Call(flow, partial(call_python, flow, function, [*others, struct], None))
    if function is time.strftime and len(others) == 1:
        return call.attempt(_date_text, "strftime", struct.held, others[0], integer(1), gives=STR)
    if function is time.mktime and not others and struct.is_summer is not None:
        return call.attempt(_dates, "local_seconds", struct.held, integer(struct.is_summer), gives=FLOAT)
    if purity.library_name(function) == ("calendar", "timegm") and not others:
        return operate(flow, _dates, "timegm", struct.held, gives=Type(INT))
    return None


_FUNCTIONS: dict[object, Callable[..., Symbol]] = {
    date: partial(_construct, date.min),
    datetime: partial(_construct, datetime.min),
    timedelta: _timedelta,
    timezone: _timezone,
    datetime.strptime: _strptime,
    date.fromisoformat: partial(_from_iso, DATE),
    datetime.fromisoformat: partial(_from_iso, _MOMENTS),
    date.fromtimestamp: _date_from_timestamp,
    datetime.fromtimestamp: _from_timestamp,
    datetime.utcfromtimestamp: _utc_from_timestamp,
    date.fromordinal: _from_ordinal,
    time.gmtime: _gmtime,
    time.localtime: _localtime,
    time.strptime: _struct_from_text,
}


def _strftime(call: _Call, receiver: Data, /, format: Symbol) -> Symbol:
    return call.attempt(_date_text, "strftime", receiver, format, integer(0), gives=STR)


def _isoformat(call: _Call, receiver: Data, /, sep: Symbol | None = None) -> Symbol:
    separator, is_given = sep or call.flow.literal("T"), integer(int(sep is not None))
    return call.attempt(_date_text, "to_iso", receiver, separator, is_given, gives=STR)


def _replace(call: _Call, receiver: Data, /, **named: Symbol) -> Symbol:
    fields = _arguments(call.flow, _FIELDS, (), named)
    if fields is None:
        return call.by_python()
    gives = receiver.type.kinds & (DATE | _MOMENTS | OBJECT) | _with_zone(named.get("tzinfo"))
    return call.attempt(_dates, "combine", receiver, fields, gives=gives)


def _astimezone(call: _Call, receiver: Data, /, tz: Symbol) -> Symbol:
    return call.attempt(_dates, "to_zone", receiver, tz, gives=ZONED | OBJECT)


def _timetuple(call: _Call, receiver: Data, /) -> Symbol:
    if receiver.type.kinds & OBJECT:
        return call.by_python()
    return call.as_struct(StructTime, call.native(_dates, "to_whole_seconds", receiver, gives=DATETIME))


def _isocalendar(call: _Call, receiver: Data, /) -> Symbol:
    flow, days = call.flow, DATE | _MOMENTS

    def day_of_other() -> Symbol:
        call.by_python(OBJECT)  # It may raise what the user's code catches.
        with flow.handled_by(None):
            return call_python(flow, "date", [receiver], gives=Type(DATE))

    day = flow.choose(flow.has_kind(receiver, days), lambda: assume(receiver, days), day_of_other)
    return IsoCalendar(flow.data(day))


def _plain_method(part: int, kinds: int, call: _Call, receiver: Data, /) -> Symbol:
    return call.attempt(_dates, "part", receiver, integer(part), gives=kinds)


_METHODS: dict[str, Callable[..., Symbol]] = {
    **{name: partial(_plain_method, *entry) for name, entry in _PLAIN_METHODS.items()},
    "strftime": _strftime,
    "isoformat": _isoformat,
    "replace": _replace,
    "astimezone": _astimezone,
    "timetuple": _timetuple,
    "isocalendar": _isocalendar,
}


def _emit(emitter: Callable[..., Symbol] | None, arguments: list[Any], named: dict[str, Symbol]) -> Symbol | None:
    if emitter is None:
        return None
    try:
        signature(emitter).bind(*arguments, **named)
    except TypeError:
        return None
    return emitter(*arguments, **named)


def _is_time(data: Data) -> bool:
    return data.type.is_only(TIMES | OBJECT | NONE)


def call_function(flow: Flow, function: object, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol | None:
    """None if the call has no native form. The same goes for the functions below."""
    call = _Call(flow, partial(call_python, flow, function, arguments, named))
    if arguments and isinstance(struct := arguments[-1], StructTime) and not named:
        return _of_struct(flow, function, arguments[:-1], struct)
    return _emit(_FUNCTIONS.get(function), [call, *arguments], named)


def call_method(
    flow: Flow, receiver: Data, name: str, arguments: list[Symbol], named: dict[str, Symbol]
) -> Symbol | None:
    call = _Call(flow, partial(call_python, flow, name, [receiver, *arguments], named), _is_time(receiver))
    return _emit(_METHODS.get(name), [call, receiver, *arguments], named)


def attribute(flow: Flow, owner: Data, name: str, by_python: Callable[[], Symbol]) -> Symbol | None:
    if name not in _ATTRIBUTES:
        return None
    call = _Call(flow, lambda gives: flow.narrow(flow.data(by_python()), gives.kinds), _is_time(owner))
    return _plain_method(*_ATTRIBUTES[name], call, owner)


def to_text(flow: Flow, value: Data, spec: Symbol | None) -> Symbol:
    """`format(value, spec)`, with a spec that is not empty; or without one, `str(value)`."""
    if spec is None:
        call = _Call(flow, partial(call_python, flow, str, [value], None))
        return call.attempt(_date_text, "to_iso", value, flow.literal(" "), integer(0), gives=STR)
    return _strftime(_Call(flow, partial(call_python, flow, format, [value, spec], None)), value, spec)
