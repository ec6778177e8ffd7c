"""A masked array that keeps NumPy from taking a missing value for the number that lies under its mask."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

_IGNORE_MASKS = {
    *(np.where, np.select, np.concatenate, np.append, np.stack, np.column_stack, np.hstack, np.vstack),
    *(np.median, np.percentile, np.quantile, np.nanmedian, np.nanpercentile, np.nanquantile),
    *(np.bincount, np.histogram, np.histogram2d, np.digitize, np.searchsorted, np.isin, np.count_nonzero),
    *(np.dot, np.inner, np.cov, np.corrcoef, np.interp, np.lexsort),
}


def _false_if_missing(name: str) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        result = getattr(np.ma.MaskedArray, name)(self, other)
        if isinstance(result, np.ma.MaskedArray) and result.ndim:
            # An index, and np.where's condition, are read without their masks.
            np.logical_and(result.data, ~np.ma.getmask(result), out=result.data)
        return result

    return compare


def _has_missing(argument: object) -> bool:
    if isinstance(argument, list | tuple):
        return any(map(_has_missing, argument))
    return isinstance(argument, MaskedColumn) and argument.dtype != np.bool_ and bool(np.ma.is_masked(argument))


class MaskedColumn(np.ma.MaskedArray[Any, Any]):
    """A missing value is neither less nor greater than another, and functions that ignore masks refuse it."""

    __lt__, __le__, __gt__, __ge__ = map(_false_if_missing, ["__lt__", "__le__", "__gt__", "__ge__"])

    def __array_function__(
        self, function: Callable[..., Any], types: Iterable[type], arguments: Iterable[Any], options: Mapping[str, Any]
    ) -> Any:
        if function in _IGNORE_MASKS and _has_missing([*arguments, *options.values()]):
            name = function.__name__
            instead = f"use numpy.ma.{name}, or " if hasattr(np.ma, name) else ""
            raise TypeError(
                f"numpy.{name} would take a missing value for a number; "
                f"{instead}give it the column's filled(value) or compressed()"
            )
        return super().__array_function__(function, types, arguments, options)
