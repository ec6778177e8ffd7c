"""Puts what a batch mapper yields into a sink."""

from collections.abc import Iterable, Iterator, KeysView, Sequence, ValuesView
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._core.arrays.batches import put_arrays
from engine._core.arrays.gapped_column import unguarded
from engine._core.arrays.text_column import TextColumn
from engine._core.calls.mapping import emit
from engine._core.codec.objects import from_numpy
from engine._core.sinks.columns import Kind
from engine._core.sinks.sink import Sink
from engine.errors import WrongYield

_NUMBERS: dict[str, tuple[Kind, Any]] = {
    "b": (Kind.BOOLS, np.bool_),
    "i": (Kind.INTS, np.int64),
    "u": (Kind.INTS, np.int64),
    "f": (Kind.FLOATS, np.float64),
}
_INT64_END = 1 << 63


class _Column(NamedTuple):
    """A Column of `_core/sinks/columns.pxd`."""

    kind: Kind
    items: NDArray[np.uint8] | None = None
    missing: NDArray[np.uint8] | None = None
    text: NDArray[np.uint8] | None = None
    width: int = 0
    step: int = 1


def put_yield(keys: object, values: object, out: Sink) -> None:
    """Put a pair into `out` for each row of the arrays. Scalars are repeated."""
    keys, values = _checked(keys), _checked(values)
    lengths = list(dict.fromkeys(len(leaf) for leaf in _leaves((keys, values)) if _is_column(leaf)))
    if len(lengths) > 1:
        raise WrongYield(f"it yielded arrays of unequal length: {' and '.join(map(str, lengths))}")
    if not lengths:
        out.put(keys, values)
        return
    key_columns, value_columns = list(_columns(keys)), list(_columns(values))
    if any(column.kind is Kind.OBJECTS for column in key_columns + value_columns):
        emit(zip(_objects(keys, lengths[0]), _objects(values, lengths[0]), strict=True), out)
    else:
        put_arrays(out, key_columns, value_columns, lengths[0])


def _is_column(part: object) -> bool:
    return isinstance(part, np.ndarray | TextColumn | list)


def _checked(part: Any) -> Any:
    """Return the part with every scalar as its Python equal, and every other sequence as a list or an array."""
    if isinstance(part, tuple):
        fields = map(_checked, part)
        return part._make(fields) if hasattr(part, "_make") else tuple(fields)
    if part is np.ma.masked:
        return None
    if isinstance(part, np.generic):
        return from_numpy(part)
    if isinstance(part, TextColumn | list | str | bytes | bytearray | memoryview):
        return part
    if hasattr(part, "__array__"):
        array = _checked_array(np.asanyarray(unguarded(part)))
        # A column of Polars or Arrow becomes floats if it has a null, with NaN for that.
        to_list = getattr(part, "to_list", None) or getattr(part, "to_pylist", None)
        return to_list() if to_list and array.dtype.kind == "f" and np.isnan(array).any() else array
    return list(part) if isinstance(part, Sequence | KeysView | ValuesView | Iterator) else part


def _checked_array(array: NDArray[Any]) -> Any:
    if array.ndim == 0:
        return _checked(array[()])
    if array.ndim > 1:
        raise WrongYield(f"it yielded an array of shape {array.shape}; yield a tuple of its columns, or its tolist()")
    kind = array.dtype.kind
    if kind not in "biufUSTOMm" or (kind == "f" and array.itemsize > 8):
        raise WrongYield(
            f"it yielded an array of dtype {array.dtype}, which is not supported; "
            "yield integers, floats, booleans, strings, dates or objects"
        )
    return array


def _leaves(part: object) -> Iterator[Any]:
    if isinstance(part, tuple):
        for field in part:
            yield from _leaves(field)
    else:
        yield part


def _columns(part: Any) -> Iterator[_Column]:
    if type(part) is tuple:
        yield _Column(Kind.TUPLES, width=len(part))
        for field in part:
            yield from _columns(field)
    elif part is None:
        yield _Column(Kind.NONES)
    elif isinstance(part, np.ndarray | TextColumn):
        yield _column(part)
    elif _fits_an_array(part):
        yield _column(np.array([part]))._replace(step=0)
    else:
        yield _Column(Kind.OBJECTS)


def _fits_an_array(scalar: Any) -> bool:
    if type(scalar) in (str, bytes):
        return scalar[-1:] not in ("\0", b"\0")  # NumPy would drop a closing zero.
    return type(scalar) in (bool, float) or (type(scalar) is int and -_INT64_END <= scalar < _INT64_END)


def _column(array: NDArray[Any] | TextColumn) -> _Column:
    if isinstance(array, TextColumn):
        kind = Kind.STRS if array.is_text else Kind.BYTESES
        return _Column(kind, array.cells.view(np.uint8), _missing(array.mask), array.text)
    data = np.asarray(array)
    if data.dtype.kind in "US" and data.itemsize:
        return _column(TextColumn.of(data, np.ma.getmaskarray(array)))
    if data.dtype.kind not in _NUMBERS or (data.dtype.kind == "u" and int(data.max(initial=0)) >> 63):
        return _Column(Kind.OBJECTS)
    kind, dtype = _NUMBERS[data.dtype.kind]
    return _Column(kind, np.require(data, dtype, ["C", "A"]).view(np.uint8), _missing(np.ma.getmask(array)))


def _missing(mask: Any) -> NDArray[np.uint8] | None:
    return np.ascontiguousarray(mask).view(np.uint8) if mask.any() else None


def _objects(part: Any, count: int) -> Iterable[Any]:
    if isinstance(part, tuple) and part:
        rows = zip(*(_objects(field, count) for field in part), strict=True)
        return map(part._make, rows) if hasattr(part, "_make") else rows
    if isinstance(part, np.ndarray) and part.dtype.kind in "Mm":  # tolist() would make integers of nanoseconds.
        return map(_checked, part)
    if not _is_column(part):
        return repeat(part, count)
    masked = np.ma.masked  # Iteration over a masked array gives this object for a missing item.
    return [None if item is masked else item for item in (part if isinstance(part, list) else part.tolist())]
