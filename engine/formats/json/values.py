"""Any value of Python, NumPy or pandas as JSON, with nothing lost and the same bytes in every run."""

import json
import math
import re
from array import array
from collections import UserString, deque
from collections.abc import ItemsView, KeysView, Mapping, Sequence, Set, ValuesView
from copy import copy
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from os import PathLike, fsdecode
from typing import Any
from uuid import UUID

import msgspec

from engine._core.codec.plain_values import Unwritable, fields_of, unwrapped
from engine.descending import Descending
from engine.errors import OutputError, describe

ENCODER = msgspec.json.Encoder(decimal_format="number")
"""It is right by itself only for plain values, with no NaN, infinity or set in them."""

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ALWAYS_EXACT = frozenset({type(None), bool, date, timedelta, UUID})
_MINUTE, _MICROSECOND = timedelta(minutes=1), timedelta(microseconds=1)
# These are known by name, so that a job that has no use for their modules does not import them.
_PANDAS_MISSING = ("NAType", "NaTType")
_PANDAS_LABELS = ("Period", "Interval")


def encode_any(value: Any) -> bytes:
    try:
        return ENCODER.encode(_exact(value))
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError) as error:
        reason = error if isinstance(error, Unwritable) else describe(error)
        raise OutputError(f"this cannot be written as JSON ({reason})", record=value) from error


def _exact(value: Any) -> Any:
    """Return the value in a form that msgspec writes without loss."""
    kind = type(value)
    if kind in _ALWAYS_EXACT or (kind is int and value.bit_length() < 64) or (kind is datetime and not value.tzinfo):
        return value
    if kind is dict:
        return _object(value)
    if kind is not str and isinstance(value, (Enum, Descending)):
        return _exact(value.value)
    if isinstance(value, str):
        return str.__str__(value) if value.isascii() or not _SURROGATE.search(value) else msgspec.Raw(json.dumps(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else msgspec.Raw(json.dumps(float(value)))
    if kind is Decimal and value.is_finite():
        return value
    if isinstance(value, (int, Decimal)):
        number = Decimal(value)  # str() refuses very long integers, but not their Decimals.
        return msgspec.Raw("NaN" if number.is_nan() else str(number))
    if isinstance(value, (list, tuple)):
        return [_exact(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(_exact, value), key=ENCODER.encode)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if (fields := fields_of(value)) is not None:
        is_attrs = hasattr(kind, "__attrs_attrs__")  # Its private attributes are left out, as msgspec does.
        return {
            name: _exact(field)
            for name, field in fields.items()
            if field is not msgspec.UNSET and not (is_attrs and name.startswith("_"))
        }
    if (plain := unwrapped(value)) is not value:
        return _exact(plain)
    return _exact_object(value)


def _exact_object(value: Any) -> Any:
    kind = type(value)
    library = kind.__module__.partition(".")[0]
    if library == "pandas" and kind.__name__ in _PANDAS_MISSING:
        return None
    if isinstance(value, date | time | timedelta):
        return _time(value)
    if isinstance(value, msgspec.Struct):
        return _struct(value)
    if isinstance(value, Mapping):
        return _object(value)
    is_label = library == "pandas" and kind.__name__ in _PANDAS_LABELS
    if is_label or library == "ipaddress" or isinstance(value, UUID | UserString):
        return _exact(str(value))
    if isinstance(value, PathLike):
        return _exact(fsdecode(value))
    if isinstance(value, Sequence | KeysView | ValuesView | ItemsView | deque | array):
        return _exact(list(value))
    if isinstance(value, Set):
        return _exact(set(value))
    if isinstance(value, msgspec.Raw):
        return value
    if library == "numpy" and hasattr(kind, "dtype") and value.dtype.kind in "fMm":
        return _beyond_python(value)
    raise Unwritable(f"JSON has no {kind.__name__}")


def _object(entries: Mapping[Any, Any]) -> dict[str, Any]:
    named = {name if type(name) is str else _name(name): _exact(item) for name, item in entries.items()}
    if len(named) < len(entries):
        raise Unwritable('two keys of a dict have one name in JSON, as 1 and "1" do')
    return named


def _name(key: Any) -> str:
    """Return a key's own JSON as a string. Python's json writes None, True and NaN as keys in this way too."""
    text = ENCODER.encode(_exact(key)).decode()
    if text.startswith(("[", "{")):
        raise Unwritable(f"a {type(key).__name__} cannot be the key of a JSON object")
    return str(json.loads(text)) if text.startswith('"') else text


def _struct(value: msgspec.Struct) -> msgspec.Struct:
    """Return a copy with exact fields, so that msgspec still applies the class's own names, tags and layout."""
    exact = copy(value)
    defaults = dict(zip(reversed(value.__struct_fields__), reversed(value.__struct_defaults__), strict=False))
    for name in value.__struct_fields__:
        field = getattr(value, name)
        is_omitted = value.__struct_config__.omit_defaults and field is defaults.get(name, msgspec.UNSET)
        if field is not msgspec.UNSET and not is_omitted:
            msgspec.structs.force_setattr(exact, name, _exact(field))
    return exact


def _time(value: date | time | timedelta) -> Any:
    """Return a time in an exact form. msgspec takes no subclass or nanoseconds, and rounds offsets to minutes."""
    if isinstance(value, timedelta):
        plain = timedelta(value.days, value.seconds, value.microseconds)
        nanoseconds = getattr(value, "nanoseconds", 0)
        return _duration(Decimal(f"{plain // _MICROSECOND * 1000 + nanoseconds}e-9")) if nanoseconds else plain
    if not isinstance(value, datetime | time):
        return date.fromordinal(value.toordinal())
    if (value.utcoffset() or _MINUTE) % _MINUTE:
        if isinstance(value, time):
            return value.isoformat()
        value = value.astimezone(UTC)  # It is the same moment, and RFC 3339 has no seconds in an offset.
    if type(value) in (datetime, time):
        return value
    # The subclass's own method has the nanoseconds of pandas.
    return re.sub(r"\+00:00$", "Z", value.isoformat())


def _duration(seconds: Decimal) -> str:
    return f"{'-' * (seconds < 0)}PT{seconds.copy_abs():f}S"


def _beyond_python(scalar: Any) -> Any:
    """Return an exact form of a NumPy long double, or of a time that is too fine or too far off for Python."""
    import numpy

    if scalar.dtype.kind == "f":
        return _exact(Decimal(str(scalar)))
    if scalar.dtype.kind == "M":
        return str(scalar)
    nanoseconds = scalar.astype("m8[ns]")
    if numpy.datetime_data(scalar.dtype)[0] in ("Y", "M", "generic") or nanoseconds.astype(scalar.dtype) != scalar:
        raise Unwritable(f"{scalar} is no whole number of nanoseconds")
    return _duration(Decimal(f"{nanoseconds.astype(int)}e-9"))
