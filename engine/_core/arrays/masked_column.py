"""A masked array that keeps NumPy from taking a missing value for the number that lies under its mask."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from engine._core.arrays.ufuncs import call_ufunc

ARITHMETIC = [
    f"__{side}{name}__" for name in ("add", "sub", "mul", "truediv", "floordiv", "pow") for side in ("", "r", "i")
]
"""The operators that a masked array defines itself. The others go through ufuncs."""

_IGNORE_MASKS = {
    *(np.where, np.select, np.concatenate, np.append, np.stack, np.column_stack, np.hstack, np.vstack),
    *(np.median, np.percentile, np.quantile, np.nanmedian, np.nanpercentile, np.nanquantile),
    *(np.bincount, np.histogram, np.histogram2d, np.digitize, np.searchsorted, np.isin, np.count_nonzero),
    *(np.dot, np.inner, np.cov, np.corrcoef, np.interp, np.lexsort, np.ptp),
}


def refusal(what: str, instead: str = "") -> str:
    """Return the message for an operation that cannot heed a mask."""
    advice = f"{instead}give it the column's filled(value) or compressed()"
    return f"{what} would take a missing value for a number; {advice}"


def _hide_missing(result: Any, truth: bool = False) -> Any:
    """Put NaN under the mask of floats, and `truth` under that of booleans, for code that reads them without it."""
    if not isinstance(result, np.ma.MaskedArray) or not result.ndim or result.dtype.kind not in "fb":
        return result
    data, mask = np.asarray(result), np.ma.getmask(result)
    if not mask.any():
        return result
    if data.dtype.kind == "f":
        np.copyto(data, np.nan, where=mask)
    elif truth:
        np.logical_or(data, mask, out=data)
    else:
        np.logical_and(data, ~mask, out=data)
    return result


def _hiding_missing(name: str) -> Callable[..., Any]:
    method = getattr(np.ma.MaskedArray, name)

    def call(*arguments: Any, **options: Any) -> Any:
        if hasattr(type(arguments[-1]), "guards_gaps"):  # Its reflected operator guards the result too.
            return NotImplemented
        return _hide_missing(method(*arguments, **options))

    return call


def _has_missing(argument: object) -> bool:
    if isinstance(argument, list | tuple):
        return any(map(_has_missing, argument))
    return isinstance(argument, MaskedColumn) and argument.dtype != np.bool_ and bool(np.ma.is_masked(argument))


def _shows_gaps(operand: object) -> bool:
    """Whether it has NaN under its mask."""
    return isinstance(operand, np.ndarray) and operand.dtype.kind == "f"


def _outranks(operand: object) -> bool:
    """Whether it is no array of NumPy's, and has its own rules for ufuncs."""
    return not isinstance(operand, np.ndarray) and hasattr(operand, "__array_ufunc__")


class MaskedColumn(np.ma.MaskedArray[Any, Any]):
    """A missing value is neither less nor greater than another, and functions that ignore masks refuse it."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        outs = options.get("out", ())
        if any(_outranks(operand) for operand in (*inputs, *outs)):
            return NotImplemented
        # Only a call element by element passes masks on, and only to an array that can have one.
        keeps_masks = method == "__call__" and not ufunc.signature and all(map(np.ma.isMaskedArray, outs))
        if not keeps_masks and _has_missing([operand for operand in inputs if not _shows_gaps(operand)]):
            raise TypeError(refusal(f"numpy.{ufunc.__name__}.{method}".removesuffix(".__call__")))
        results = call_ufunc(ufunc, method, inputs, options, MaskedColumn, np.ma.MaskedArray)

        def as_column(result: Any) -> Any:
            if type(result) is np.ma.MaskedArray:
                result = result.view(MaskedColumn) if result.ndim else result[()]
            return _hide_missing(result, ufunc is np.not_equal)

        return tuple(map(as_column, results)) if isinstance(results, tuple) else as_column(results)

    def __array_function__(
        self, function: Callable[..., Any], types: Iterable[type], arguments: Iterable[Any], options: Mapping[str, Any]
    ) -> Any:
        given = [*arguments, *options.values()]
        # The weights of missing values would stay in the divisor.
        is_weighted = function is np.average and (options.get("weights") is not None or len([*arguments]) > 2)
        if (function in _IGNORE_MASKS or is_weighted) and _has_missing(given):
            name = function.__name__
            raise TypeError(refusal(f"numpy.{name}", f"use numpy.ma.{name}, or " if hasattr(np.ma, name) else ""))
        return super().__array_function__(function, types, arguments, options)


for _name in (*ARITHMETIC, "__lt__", "__le__", "__gt__", "__ge__", "astype"):
    setattr(MaskedColumn, _name, _hiding_missing(_name))
