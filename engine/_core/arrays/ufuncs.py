"""NumPy's ufuncs on a batch's columns: no sum of integers wraps round, and no missing value is taken for a number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SUMS = ("reduce", "accumulate", "reduceat")
# Below this size a sum in floats, rounding included, proves that the sum in int64 is right.
_SAFE_SUM = 2.0**62


class ExactSumArray(np.ndarray[Any, Any]):
    """An array whose sums become Python's integers where `int64` would wrap round.

    It lies under the mask of a column of integers, so `filled()` and `compressed()` give one too.
    """

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        operands = (*inputs, *options.get("out", ()), options.get("where"))
        if any(_has_own_rules(operand) and not isinstance(operand, ExactSumArray) for operand in operands):
            return NotImplemented
        result = call_ufunc(ufunc, method, inputs, options, ExactSumArray, np.ndarray)
        return result.view(ExactSumArray) if type(result) is np.ndarray and result.dtype.kind == "i" else result


def _has_own_rules(operand: object) -> bool:
    return getattr(type(operand), "__array_ufunc__", np.ndarray.__array_ufunc__) is not np.ndarray.__array_ufunc__


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any], ours: type, plain: type) -> Any:
    """Call it with the arrays of the class `ours` seen as the class `plain`, which does not intercept the call."""

    def seen_plain(operand: Any) -> Any:
        if isinstance(operand, ExactSumArray):
            return operand.view(np.ndarray)
        return operand.view(plain) if isinstance(operand, ours) else operand  # type: ignore[attr-defined]

    outs = options.get("out", ())
    inputs = [seen_plain(operand) for operand in inputs]
    options = {name: seen_plain(option) for name, option in options.items()}
    if outs:
        options["out"] = tuple(map(seen_plain, outs))
    if ufunc is np.add and method in _SUMS and _might_wrap(method, inputs, options):
        if outs:
            raise OverflowError("this sum may not fit in 64 bits; leave out `out=` to have it exactly")
        return getattr(ufunc, method)(np.asarray(inputs[0], object), *inputs[1:], **options | {"dtype": object})
    result = getattr(ufunc, method)(*inputs, **options)
    for out, written in zip(outs, options.get("out", ()), strict=True):
        if isinstance(out, np.ma.MaskedArray) and out is not written:
            out.mask = np.ma.getmask(written)
    return outs[0] if len(outs) == 1 else result


def _might_wrap(method: str, inputs: list[Any], options: dict[str, Any]) -> bool:
    numbers: NDArray[Any] = np.asarray(inputs[0])
    if numbers.dtype != np.int64 or np.dtype(options.get("dtype") or np.int64) != np.int64:
        return False
    rough = getattr(np.add, method)(numbers, *inputs[1:], **options | {"dtype": np.float64, "out": None})
    return bool(np.abs(rough).max(initial=0) >= _SAFE_SUM)
