"""Arrays of what the engine has gathered: a table's columns, a key's values, a result's pairs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._core.arrays.batches import Memory
from engine._core.arrays.gapped_column import guarded
from engine._core.arrays.masked_column import MaskedColumn
from engine._core.arrays.text_column import TextColumn
from engine._core.arrays.ufuncs import ExactSumArray
from engine._core.sinks.columns import Kind


def offsets_array(offsets: Memory) -> NDArray[np.int64]:
    return np.frombuffer(offsets, np.int64)


def numbers_array(numbers: bytearray, floats: bool) -> NDArray[Any]:
    return np.frombuffer(numbers, np.float64 if floats else np.int64)


def table_column(kind: Kind, items: Memory, missing: Memory, text: Memory, objects: dict[int, Any] | None) -> Any:
    mask = np.frombuffer(missing, np.bool_)
    if kind in (Kind.STRS, Kind.BYTESES):
        return TextColumn(np.frombuffer(items, np.uint64), np.frombuffer(text, np.uint8), mask, kind is Kind.STRS)
    data = np.frombuffer(items, np.float64 if kind is Kind.FLOATS else np.int64)
    if objects or kind is Kind.OBJECTS:
        data = data.astype(object)
        for row, value in (objects or {}).items():
            data[row] = value
    elif kind is Kind.FLOATS:
        np.putmask(data, mask, np.nan)
    else:
        data = data.view(ExactSumArray)
    return guarded(MaskedColumn(data, mask))


def array_of(items: list[Any]) -> NDArray[Any]:
    """Return an array of the dtype that holds every item exactly, or else of objects. None is masked."""
    kinds = set(map(type, items))
    has_none = type(None) in kinds
    kinds.discard(type(None))
    if any(issubclass(kind, np.generic) for kind in kinds):
        from engine._core.codec.objects import from_numpy

        plain = list(map(from_numpy, items))
        if any(new is not old for new, old in zip(plain, items, strict=True)):
            return array_of(plain)
    dtype: Any = object
    if kinds == {str}:
        dtype = np.dtypes.StringDType()
    elif kinds == {bool}:
        dtype = np.bool_
    elif kinds and kinds <= {bool, int}:
        dtype = np.int64
    elif kinds <= {bool, int, float} and not any(type(item) is int and abs(item) > 1 << 53 for item in items):
        dtype = np.float64
    filler = "" if kinds == {str} else np.nan if dtype is np.float64 else 0
    filled = [filler if item is None else item for item in items] if has_none else items
    try:
        array = np.fromiter(filled, object, len(items)) if dtype is object else np.array(filled, dtype)
    except (OverflowError, UnicodeEncodeError):
        array = np.fromiter(filled, object, len(items))
    return MaskedColumn(array, [item is None for item in items]) if has_none else array


def _tuple_width(items: list[Any]) -> int:
    """Return the length of the items if they are tuples of one length, and otherwise 0."""
    widths = {len(item) if isinstance(item, tuple) else 0 for item in items}
    return widths.pop() if len(widths) == 1 else 0


def columns_of(items: list[Any] | memoryview | tuple[Any, ...]) -> Any:
    """Return what a PairColumns has gathered as one array, or for tuples of one length as a tuple of columns."""
    if isinstance(items, memoryview):
        return np.frombuffer(items, np.float64 if items.format == "d" else np.int64)
    if isinstance(items, tuple):
        return tuple(map(columns_of, items))
    width = _tuple_width(items)
    return tuple(columns_of([item[i] for item in items]) for i in range(width)) if width else guarded(array_of(items))


def plain_array(items: list[Any]) -> NDArray[Any]:
    """Return what NumPy makes of the list, except that numbers beside texts are not turned into texts."""
    array = np.array(items)
    if array.dtype.kind in "US":
        objects = np.array(items, object)
        if not all(isinstance(item, str | bytes) for item in objects.flat):
            return objects
    return array


def values_array(items: list[Any]) -> Any:
    """Return an array of the numbers. If the items are tuples of numbers, it has a row for each."""
    from numbers import Number

    width = _tuple_width(items)
    flat = [field for item in items for field in item] if width else items
    for kind in set(map(type, flat)):
        if not issubclass(kind, Number | np.bool_ | None):
            raise TypeError(f"to_numpy() needs numbers, or tuples of as many numbers each; one is a {kind.__name__}")
    return guarded(array_of(flat).reshape((len(items), width) if width else -1))
