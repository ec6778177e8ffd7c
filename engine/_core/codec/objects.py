"""The codecs' rules for the less common types, which need Python's own arithmetic."""

import math
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from pickle import loads
from typing import Any, NamedTuple

from engine._core.codec.plain_values import from_numpy
from engine.descending import Descending

__all__ = ["Decimal", "date", "datetime", "from_numpy", "loads"]

_MICROSECOND = timedelta(microseconds=1)
_PLAIN = Context()
_COMPLEMENT = bytes.maketrans(b"0123456789", b"9876543210")
_KEY_TYPES = (int, float, Decimal, str, bytes, date, timedelta, tuple, Descending)


class Inexact(NamedTuple):
    """A number that is no double, in the parts that `keys.pyx` describes."""

    floor: float
    above: int
    digits: bytes


class Moment(NamedTuple):
    """A datetime with a time zone, in UTC."""

    microseconds: int


def dumps(value: object) -> bytes:
    from engine._core.pickles import pickling

    try:
        return pickling.dumps(value)
    except RecursionError:
        raise ValueError("a value is nested too deeply to be pickled") from None
    except Exception as error:
        raise TypeError(f"a value of type {type(value).__name__} cannot be pickled: {error}") from error


def spell_decimal(number: Decimal) -> bytes:
    return _PLAIN.to_sci_string(number).encode()


def check_key(key: object) -> None:
    if not isinstance(key, _KEY_TYPES):
        raise TypeError(
            f"a {type(key).__name__} cannot be a key, or a value to sort by; those are None, bool, int, float, "
            "Decimal, str, bytes, date, datetime, timedelta and tuples of these"
        )


def plain_key(key: Any) -> object:
    """The object of a common type that equals `key`, or else an `Inexact` or a `Moment`."""
    key = from_numpy(key)
    check_key(key)
    if isinstance(key, int | Decimal):
        return _plain_number(Decimal(key))
    # These are of pandas, whose NaT has NaN here. Distinct times must not become one key.
    if isinstance(key, datetime | timedelta) and any(getattr(key, name, 0) for name in ("nanosecond", "nanoseconds")):
        raise TypeError(
            f"the time {key} cannot be a key, or a value to sort by, since those are exact to a microsecond; "
            "use its .value or its .floor('us'), and None for a missing one"
        )
    if isinstance(key, datetime):
        clock, offset = datetime.combine(key, key.time()).replace(fold=0), key.utcoffset()
        return clock if offset is None else Moment((clock - datetime.min - offset) // _MICROSECOND)
    if isinstance(key, timedelta):
        return timedelta(key.days, key.seconds, key.microseconds)
    if isinstance(key, date):
        return date.fromordinal(key.toordinal())
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, Descending):
        return Descending(key.value)
    return float(key) if isinstance(key, float) else bytes(key) if isinstance(key, bytes) else tuple(key)


def _plain_number(number: Decimal) -> float | Inexact:
    if number.is_nan():
        return math.nan
    floor = float(number)
    nearest = Decimal.from_float(floor)
    if nearest == number:
        return floor
    if nearest > number:
        floor = math.nextafter(floor, -math.inf)
    above = 0
    if 2.0**53 <= abs(floor) <= 2.0**64:
        whole = math.floor(number)
        above = whole - int(floor)
        if whole == number:
            return Inexact(floor, above, b"")
    digits = f"{number.adjusted() + 10**19:020}{''.join(map(str, number.as_tuple().digits)).rstrip('0')}".encode()
    # Below zero a greater magnitude is less, and so is one with more digits: the colon sorts after them all.
    return Inexact(floor, above, digits.translate(_COMPLEMENT) + b":" if number < 0 else digits)
