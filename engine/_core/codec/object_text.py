"""What text output has for a value that is no number, text or tuple.

That is its str(), wherever str() holds all of the data and is the same in every run. It is not so for arrays, which
are cut short and rounded, for sets, whose order varies, or for objects that show their address.
"""

from collections import Counter, OrderedDict, UserDict, UserList, defaultdict, deque
from collections.abc import ItemsView, Iterator, KeysView, Set, ValuesView
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum
from inspect import isroutine
from types import MappingProxyType, SimpleNamespace
from typing import Any

from engine._core.codec.keys import key_bytes
from engine._core.codec.plain_values import Unwritable, fields_of, unwrapped
from engine.errors import OutputError

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_EQUAL_TO_VALUE = str | bytes | int | float | Decimal | date  # An enum can be mixed with these.
_MAX_TRANSPARENT = 256
_SORTABLE = ({str}, {int})  # Sets of just one of these are common, and need no more than sorted().
_HAS_GC = 1 << 14  # This flag of a class says that gc.get_referents() lists what its objects hold.

transparent: dict[type, bool] = {}
"""The classes seen so far whose objects print whole if all that they hold does. `values.pyx` checks that quickly."""


class _Shown:
    """Takes an item's place in a copy of its container, so that the container's own str() has this text for it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def printable(value: object) -> object:
    """What stands for a value in text output: its fields, its bytes or its text."""
    if type(value) is set and set(map(type, value)) in _SORTABLE:
        return f"{{{repr(sorted(value))[1:-1]}}}"
    if isinstance(value, tuple):
        return tuple(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if type(value) is int:
        return str(Decimal(value))  # str() refuses very long integers.
    if type(value).__module__ == "numpy" and not hasattr(value, "__len__"):
        return str.__str__(str(value))  # A NumPy scalar prints whole, and a float32 in its own shortest form.
    try:
        whole = _whole(value, str)
    except Unwritable as error:
        raise OutputError(f"this cannot be written as text: {error}") from None
    except RecursionError:
        raise OutputError("this cannot be written as text: it holds itself, or is nested too deeply") from None
    return whole if isinstance(whole, tuple | bytes | None) else str.__str__(str(whole))


def _whole(value: Any, show: Any = repr) -> Any:
    """An object that `show`, which is repr or str, turns into all of the value's data."""
    kind: Any = type(value)
    if kind in _ATOMS:
        return value
    if kind not in transparent:
        if len(transparent) >= _MAX_TRANSPARENT:
            transparent.clear()
        is_special = isinstance(value, _EQUAL_TO_VALUE | bytearray | memoryview | Set | Iterator) or hasattr(
            kind, "__array__"
        )
        transparent[kind] = bool(kind.__flags__ & _HAS_GC) and not is_special
    if isinstance(value, Enum):
        # A member of `class Plan(str, Enum)` equals its text and is grouped with it, so it is written as that.
        is_mixed_in = isinstance(value, _EQUAL_TO_VALUE)
        return _whole(value.value) if is_mixed_in and (show is repr or kind.__str__ is Enum.__str__) else value
    if (plain := unwrapped(value)) is not value:
        return _whole(plain, show)
    if kind.__module__ == "numpy" and hasattr(kind, "dtype"):  # A time in nanoseconds, or a long double.
        return str(value) if value.dtype.kind in "mM" else _Shown(str(value))
    if (show is repr or kind.__str__ is object.__str__) and (copy := _whole_container(value)) is not None:
        return copy
    text = show(value)
    if isroutine(value) or (" at 0x" in text and f"{id(value):x}" in text):
        raise Unwritable(f"a {kind.__name__} shows only its address; yield its data, or give its class a __str__")
    return _Shown(text)


def _whole_container(value: Any) -> Any:
    """None unless Python or a library of record classes made the value's repr(). A user's own is left alone."""
    kind: Any = type(value)
    shows = kind.__repr__
    if shows is list.__repr__:
        return list(map(_whole, value))
    if shows is tuple.__repr__:
        return tuple(map(_whole, value))
    if shows in (UserList.__repr__, UserDict.__repr__):
        return _whole(value.data)
    if kind is MappingProxyType:
        return _whole(dict(value))
    if shows is deque.__repr__:
        return deque(map(_whole, value), value.maxlen)
    if shows is set.__repr__ or shows is frozenset.__repr__:
        items = f"{{{', '.join(_in_order(value))}}}" if value else ""
        return _Shown(items if kind is set and items else f"{kind.__name__}({items})")
    if isinstance(value, KeysView | ValuesView | ItemsView):
        return _Shown(f"{kind.__name__}({list(map(_whole, value))})")
    if shows in (dict.__repr__, defaultdict.__repr__, Counter.__repr__, OrderedDict.__repr__):
        entries = {_Shown(repr(_whole(key))): _whole(item) for key, item in value.items()}
        if isinstance(value, defaultdict):  # A factory that is a function would show its address.
            return defaultdict(value.default_factory, entries) if isinstance(value.default_factory, type) else entries
        return Counter(entries) if kind is Counter else OrderedDict(entries) if kind is OrderedDict else entries
    if (fields := _shown_fields(value)) is not None:
        listed = ", ".join(f"{name}={_whole(field)!r}" for name, field in fields.items())
        return _Shown(f"{repr(value).partition('(')[0]}({listed})")
    return None


def _shown_fields(value: Any) -> dict[str, Any] | None:
    shows: Any = type(value).__repr__
    if isinstance(value, tuple) and getattr(shows, "__module__", None) == "collections":
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    if getattr(shows, "__objclass__", object).__module__.startswith("msgspec"):
        return dict(value.__rich_repr__())
    # Dataclasses and attrs compile the repr() that they make from text, so its code names no real file.
    source = getattr(getattr(getattr(shows, "__wrapped__", shows), "__code__", None), "co_filename", "")
    is_made = source.startswith("<attrs") or (source == "<string>" and hasattr(shows, "__wrapped__"))
    return fields_of(value, shown_only=True) if is_made or shows is SimpleNamespace.__repr__ else None


def _in_order(items: Any) -> list[str]:
    """The texts of a set's items, in the order of keys, or in their own if some item could be no key."""
    shown = sorted(((repr(_whole(item)), item) for item in items), key=lambda pair: pair[0])
    with suppress(TypeError, ValueError):
        shown = sorted(shown, key=lambda pair: key_bytes(pair[1]))
    return [text for text, _ in shown]
