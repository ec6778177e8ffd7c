"""Named tuples, dataclasses and other plain objects whose fields are numbers and texts.

Pickle takes microseconds over each, mostly to look its class up. Here that is done once for each *shape*, which is a
class with its fields' names, and `values.pyx` then stores a value as its shape's label and its fields.
"""

import copyreg
import pickle
import sys
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from inspect import getattr_static, isdatadescriptor
from operator import attrgetter
from typing import Any
from zlib import crc32

from cloudpickle import Pickler

from engine._core.pickles.pickling import class_named, dumps, short_name

ATOMS = frozenset({type(None), bool, int, float, str, bytes, Decimal, date, datetime})
"""The types of a flat object's fields. None can be changed, so it does not matter which fields are one object."""

_HOOKS = (
    "__getattr__",
    "__reduce_ex__",
    "__reduce__",
    "__getstate__",
    "__setstate__",
    "__getnewargs_ex__",
    "__getattribute__",
)
_MAX_SHAPES = 256
_CHECK_BYTES = 3


Shape = tuple[bytes, tuple[str, ...] | None, Callable[[Any], tuple[Any, ...]] | None]
"""The label; the names in an object's `__dict__`, if it has one; else a getter of its fields, unless it is a tuple."""
Maker = tuple[bytes, type, tuple[str, ...] | None]
"""The label, the class, and the attributes to set, or None if the fields are the arguments of `__new__`."""

shapes: dict[type, Shape | None] = {}
"""Each class's shape, from the first of its objects that was seen. It is None if they are left to pickle."""
makers: dict[bytes, Maker] = {}


def forget() -> None:
    """Forget all shapes at the start of a job, since a class may have been changed or loaded anew."""
    shapes.clear()
    makers.clear()


def shape_of(value: Any) -> Shape | None:
    if len(shapes) >= _MAX_SHAPES:
        shapes.clear()
    try:
        shape = _shape(value)
    except Exception:  # Pickle will say what is wrong.
        shape = None
    shapes[type(value)] = shape
    return shape


def _shape(value: Any) -> Shape | None:
    cls = type(value)
    base = tuple if isinstance(value, tuple) else object
    if cls in Pickler.dispatch_table or _overrides(cls, base, *_HOOKS):
        return None
    make, (made, *arguments), state, items, entries = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    if (make, made, items, entries) != (copyreg.__newobj__, cls, None, None):  # type: ignore[attr-defined]
        return None
    if base is tuple:
        is_named = getattr(cls.__getnewargs__, "__module__", None) == "collections" and not cls.__dictoffset__
        return (_label(cls, None), None, None) if is_named else None
    if hasattr(cls, "__getnewargs__") or arguments or not state:
        return None
    slots = _slot_names(cls)
    if not slots:
        # Pickle fills the __dict__ directly, where setting an attribute would call a property of that name.
        if all(type(name) is str and not isdatadescriptor(getattr_static(cls, name, None)) for name in state):
            return _label(cls, tuple(state)), tuple(state), None
    elif len(slots) > 1 and not cls.__dictoffset__ and not _overrides(cls, object, "__setattr__"):
        return _label(cls, tuple(slots)), None, attrgetter(*slots)
    return None


def _slot_names(cls: type) -> list[str]:
    """Return the slots that pickle saves. This alone uses the private `copyreg._slotnames`.

    If Python drops that name, `shape_of` catches the error and leaves the class to pickle.
    """
    return list(copyreg._slotnames(cls))  # type: ignore[attr-defined]


def _overrides(cls: type, base: type, *names: str) -> bool:
    return any(getattr(cls, name, None) is not getattr(base, name, None) for name in names)


def _declared(cls: type) -> tuple[str, ...] | None:
    return None if issubclass(cls, tuple) else getattr(cls, "__match_args__", ())


def _checksum(cls: type) -> bytes:
    return crc32(repr(getattr(cls, "__match_args__", ())).encode()).to_bytes(4)[:_CHECK_BYTES]


def _label(cls: type, names: tuple[str, ...] | None) -> bytes:
    """Return a shape's label. Each value carries it, so a checksum stands for the names that the class declares."""
    name = short_name(cls) if names == _declared(cls) else None
    return name + _checksum(cls) if name else dumps((cls, names))


def tuple_label(cls: type) -> bytes:
    """Return the label of a named tuple's class, even of one whose objects are left to pickle."""
    return _label(cls, None)


def maker_of(label: bytes) -> Maker:
    if len(makers) >= _MAX_SHAPES:
        makers.clear()
    if label.startswith(pickle.PROTO):
        cls, names = pickle.loads(label)
        is_same = True
    else:
        cls = class_named(label[:-_CHECK_BYTES])
        names = _declared(cls)
        is_same = label.endswith(_checksum(cls))
    if not (is_same and isinstance(cls, type) and issubclass(cls, tuple) == (names is None)):
        raise TypeError(f"{cls!r} has been changed since a value of it was stored; run the job again")
    maker = makers[label] = label, cls, names and tuple(map(sys.intern, names))
    return maker
