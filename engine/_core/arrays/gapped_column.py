"""A batch's column of integers or objects in which some are missing."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._core.arrays.masked_column import ARITHMETIC, MaskedColumn, refusal

# These leave the work to the masked array's own methods, so they can have the integers themselves.
_HEED_MASKS = {
    *(np.sum, np.prod, np.mean, np.average, np.std, np.var, np.min, np.max, np.amin, np.amax, np.any, np.all),
    *(np.nansum, np.nanmin, np.nanmax, np.argmin, np.argmax, np.cumsum, np.cumprod, np.clip, np.round, np.around),
    *(np.sort, np.argsort, np.unique, np.diff, np.nonzero, np.flatnonzero, np.take, np.repeat, np.compress),
    *(np.reshape, np.ravel, np.squeeze, np.transpose, np.flip, np.roll, np.split, np.array_split, np.tile),
    *(np.shape, np.size, np.ndim, np.result_type, np.zeros_like, np.ones_like, np.empty_like, np.full_like),
}
_OPERATORS = [
    *ARITHMETIC,
    *(f"__{side}{name}__" for name in ("mod", "and", "or", "xor", "lshift", "rshift") for side in ("", "r", "i")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs", "invert", "divmod")),
    *(f"__{name}__" for name in ("rdivmod", "matmul", "rmatmul", "getitem", "setitem", "contains", "len", "bool")),
    *("__copy__", "__deepcopy__", "__repr__", "__str__"),
]
_MAX_EXACT_FLOAT = 1 << 53


class GappedColumn:
    """A column with missing values. It has a masked array's methods and operators, and `numpy.ma` takes it.

    It is no `ndarray`, since NumPy reads those without asking: `numpy.array(column)` and `table[column]` would take the
    number under a mask, and integers have no NaN to put there. Asked for an array, it gives floats with NaN.
    """

    __slots__ = ("_column",)
    guards_gaps = True  # This tells a MaskedColumn on the left of an operator to leave the work to this class.
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, column: MaskedColumn) -> None:
        object.__setattr__(self, "_column", column)

    def __reduce__(self) -> tuple[Any, ...]:
        return GappedColumn, (self._column,)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy would find the bare numbers through `__array_interface__`.
            raise AttributeError(name)
        found = getattr(self._column, name)
        return partial(_call, found) if callable(found) and not isinstance(found, type) else guarded(found)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._column, name, value)

    def __iter__(self) -> Iterator[Any]:
        yield from self._column

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Return a masked array with NaN under its mask, or with None if floats cannot hold the other values."""
        column: MaskedColumn = self._column
        wanted = None if dtype is None else np.dtype(dtype).kind
        if not np.ma.is_masked(column) or _heeds_masks(sys._getframe(1)):
            return column.astype(dtype or column.dtype, copy=bool(copy))
        if copy is False or wanted not in (None, "f", "c", "O"):
            raise TypeError(refusal(f"an array of {dtype or column.dtype}"))
        if dtype is None:
            is_exact = column.dtype != object and all(
                abs(int(end)) <= _MAX_EXACT_FLOAT for end in (column.filled(0).min(), column.filled(0).max())
            )
            dtype = np.float64 if is_exact else object
        data = np.array(column.data, dtype)
        data[column.mask] = None if data.dtype == object else np.nan
        return MaskedColumn(data, column.mask.copy())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _call(getattr(ufunc, method), *inputs, **options)

    def __array_function__(
        self, function: Callable[..., Any], types: Iterable[type], arguments: Iterable[Any], options: Mapping[str, Any]
    ) -> Any:
        if function in _HEED_MASKS and next(iter(arguments), None) is self:
            return _call(function, *arguments, **options)
        return function(*_opened(arguments, np.asanyarray), **_opened(options, np.asanyarray))


def _heeds_masks(caller: FrameType) -> bool:
    """Whether it is code of `numpy.ma` that wants data, and not an index. That may have the integers themselves."""
    is_indexing = caller.f_code.co_name in ("__getitem__", "__setitem__", "take", "put", "choose")
    return str(caller.f_globals.get("__name__")).startswith("numpy.ma.") and not is_indexing


def unguarded(part: Any) -> Any:
    """Return the masked array inside a GappedColumn, and anything else as it is."""
    return part._column if isinstance(part, GappedColumn) else part


def guarded(result: Any) -> Any:
    """Return the result, as a GappedColumn if it is a column that has a plain number under a mask."""
    if type(result) in (list, tuple) and result and isinstance(result[0], np.ndarray):
        return type(result)(map(guarded, result))
    if isinstance(result, MaskedColumn) and result.ndim and result.dtype.kind in "iuO" and np.ma.is_masked(result):
        return GappedColumn(result)
    return result


def _opened(argument: Any, opening: Callable[[GappedColumn], Any] = unguarded) -> Any:
    if type(argument) in (list, tuple):
        return type(argument)(_opened(item, opening) for item in argument)
    if type(argument) is dict:
        return {name: _opened(item, opening) for name, item in argument.items()}
    return opening(argument) if isinstance(argument, GappedColumn) else argument


def _call(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    return guarded(function(*_opened(arguments), **_opened(options)))


def _operator(name: str) -> Callable[..., Any]:
    method = getattr(MaskedColumn, name)
    if name in ("__getitem__", "__setitem__"):  # An index stays guarded, since its mask would be ignored.
        return lambda self, index, *value: guarded(method(self._column, index, *_opened(value)))
    return lambda *operands: _call(method, *operands)


for _name in _OPERATORS:
    setattr(GappedColumn, _name, _operator(_name))
