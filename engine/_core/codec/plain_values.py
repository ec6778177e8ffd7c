"""What the containers and scalars of NumPy, pandas and the standard library hold, for text and JSON output alike."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from types import SimpleNamespace
from typing import Any


class Unwritable(TypeError):
    """No output can hold this value's data. The message says what to yield in its place."""


def from_numpy(value: Any) -> Any:
    """A NumPy scalar's Python equal; anything else as it is."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.generic):
        return value
    plain = value.item()
    if isinstance(value, numpy.datetime64 | numpy.timedelta64) and isinstance(plain, int):
        # For nanoseconds item() gives a bare count, which would pass for an integer.
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        return coarse.item() if coarse == value and not isinstance(coarse.item(), int) else value
    return value if isinstance(plain, numpy.generic) else plain


def unwrapped(value: Any) -> Any:
    """An array as a list, and a NumPy scalar as its Python equal if it has one. The items may need unwrapping too.

    Other values are returned as they are. Iterators and labelled tables are `Unwritable`.
    """
    kind = type(value)
    if isinstance(value, Iterator):
        # Listing it would hide mistakes: np.max(values) may be `values` itself, and an iterator may have no end.
        raise Unwritable(f"a {kind.__name__} is an iterator, not data; put list() around it")
    if not hasattr(kind, "__array__"):
        return value
    import numpy

    if isinstance(value, numpy.void | numpy.ma.mvoid) and value.dtype.names:
        return tuple(value[name] for name in value.dtype.names)
    if isinstance(value, numpy.generic):
        return from_numpy(value)
    if isinstance(value, numpy.ndarray):
        if value.dtype.kind not in "mMV":
            return value.tolist()
        # tolist() would turn times in nanoseconds into bare counts.
        return list(value) if value.ndim else unwrapped(value[()])
    if hasattr(kind, "to_dict") and hasattr(kind, "__len__"):
        advice = ".tolist() or .to_dict()" if hasattr(kind, "tolist") else ".to_dict()"
        raise Unwritable(f"a {kind.__name__} can be written with its labels or without; choose with {advice}")
    for method in ("tolist", "to_list"):
        if hasattr(kind, method):
            return getattr(value, method)()
    return value


def fields_of(value: Any, shown_only: bool = False) -> dict[str, Any] | None:
    """The attributes of a dataclass, an attrs object or a SimpleNamespace. None for any other value.

    With `shown_only`, those that its class keeps out of repr() are left out.
    """
    if isinstance(value, SimpleNamespace):
        return vars(value)
    names = _field_names(value.__class__, shown_only)
    return None if names is None else {name: getattr(value, name) for name in names if hasattr(value, name)}


@lru_cache(maxsize=256)
def _field_names(kind: type, shown_only: bool) -> list[str] | None:
    import dataclasses

    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else getattr(kind, "__attrs_attrs__", None)
    return None if fields is None else [field.name for field in fields if field.repr or not shown_only]
