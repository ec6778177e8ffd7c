"""Exact sums and comparisons of the values that the folds have no native form for."""

import decimal
import math
import sys
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from engine._core.codec.plain_values import from_numpy

# Sums are exact up to a million digits. Past that they raise, where an unbounded precision would fill the memory.
_EXACT = decimal.Context(prec=10**6, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[decimal.Inexact])
_DIVISION = decimal.Context(Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


def plain_or_none(value: Any) -> Any:
    """Return a NumPy scalar's Python equal, None for what NumPy and pandas call missing, or else the value."""
    masked_arrays, pandas = sys.modules.get("numpy.ma"), sys.modules.get("pandas")
    if masked_arrays and value is getattr(masked_arrays, "masked", None):
        return None
    if pandas and (value is getattr(pandas, "NA", None) or value is getattr(pandas, "NaT", None)):
        return None
    return from_numpy(value)


def is_less(a: Any, b: Any) -> bool:
    """Return `a < b` for values of two types. NumPy cannot compare its times in nanoseconds with Python's."""
    numpy = sys.modules.get("numpy")
    times = (numpy.datetime64, numpy.timedelta64) if numpy else ()

    def in_microseconds(time: Any) -> tuple[Any, bool]:
        if not isinstance(time, times):
            return time, False
        whole = time.astype(f"{time.dtype.kind}8[us]")
        return whole.item(), bool(whole != time)

    if isinstance(a, times) or isinstance(b, times):
        return in_microseconds(a) < in_microseconds(b)
    return bool(a < b)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_make")


def summand(value: Any) -> Any:
    """Return the value as a type that can be added exactly, or None if it is missing."""
    if type(value) is Decimal:
        return value
    if isinstance(value, tuple):
        fields = map(summand, value)
        return value._make(fields) if is_named_tuple(type(value)) else tuple(fields)  # type: ignore[attr-defined]
    value = plain_or_none(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, Decimal | Fraction | timedelta | None):
        return value
    raise TypeError(f"only numbers and tuples of numbers can be added, not the {type(value).__name__} {value!r:.80}")


def add(a: Any, b: Any) -> Any:
    if isinstance(a, Decimal) or isinstance(b, Decimal):
        try:
            return _EXACT.add(a, b)
        except decimal.Inexact:
            raise ArithmeticError("an exact sum of these decimals has over a million digits") from None
    # An integer zero is what fills the unused fields of partial sums, whatever their type.
    if type(a) is int and not a:
        return b
    if type(b) is int and not b:
        return a
    return a + b


def round_with_floats(total: Any, floats: list[float], divisor: int) -> float:
    """Return the sum of an exact number and some floats, rounded to a float and divided by `divisor`."""
    if not isinstance(total, int | Fraction):
        raise TypeError(f"a float and a {type(total).__name__} cannot be added")
    if not all(map(math.isfinite, floats)):
        return sum(floats)
    exact = sum(map(Fraction, floats), Fraction(total))
    with suppress(OverflowError):
        return float(exact) / divisor
    with suppress(OverflowError):
        return float(exact / divisor)
    return math.inf if exact > 0 else -math.inf


def divide(total: Any, count: int) -> Any:
    return _DIVISION.divide(total, count) if isinstance(total, Decimal) else total / count
