"""What the compiler knows or guesses about a value."""

from typing import NamedTuple

import engine.jit.runtime.tagged as tags

# A set of kinds is a mask with one bit for each tag of runtime/tagged.pxd.
ABSENT, NONE, BOOL, INT, FLOAT, STR, BYTES, TUPLE, LIST, DICT, SET, DATE, DATETIME, ZONED, TIMEDELTA, OBJECT, FAILED = (
    1 << tag for tag in range(tags.FAILED + 1)
)
INTS = BOOL | INT
NUMBERS = INTS | FLOAT
TEXTS = STR | BYTES
SIZED = TEXTS | TUPLE
CHANGEABLE = LIST | DICT | SET
TIMES = DATE | DATETIME | ZONED | TIMEDELTA
ANY_KIND = NONE | NUMBERS | SIZED | CHANGEABLE | TIMES | OBJECT
KIND_OF_CLASS: dict[type, int] = {
    type(None): NONE,
    bool: BOOL,
    int: INT,
    float: FLOAT,
    str: STR,
    bytes: BYTES,
    tuple: TUPLE,
    list: LIST,
    dict: DICT,
    set: SET,
}
# By name, so that only jobs that use datetime import it. An unusual one, such as with a fold, stays an OBJECT.
_KINDS_OF_TIMES = {"date": DATE | OBJECT, "datetime": DATETIME | ZONED | OBJECT, "timedelta": TIMEDELTA | OBJECT}

_MAX_DEPTH = 3
_MAX_FIELDS = 64


class Type(NamedTuple):
    kinds: int
    """The kinds that the value can have. This is a fact."""
    item: "Type | None" = None
    """A guess at the items of a tuple or a list, which is checked whenever one is read."""
    fields: "tuple[Type, ...] | None" = None
    """Likewise for each item of a tuple."""

    def is_only(self, kinds: int) -> bool:
        return not self.kinds & ~kinds

    def or_none(self) -> "Type":
        return self._replace(kinds=self.kinds | NONE)


ANY = Type(ANY_KIND)


def union(a: Type, b: Type, depth: int = 0) -> Type:
    """A type that covers both. Its guesses end at some depth, so that a loop cannot widen a type for ever."""
    kinds = a.kinds | b.kinds
    if depth >= _MAX_DEPTH:
        return Type(kinds)
    a, b = (a if a.kinds & (TUPLE | LIST) else b), (b if b.kinds & (TUPLE | LIST) else a)
    item = a.item and b.item and union(a.item, b.item, depth + 1)
    if a.fields is None or b.fields is None or len(a.fields) != len(b.fields):
        return Type(kinds, item)
    return Type(kinds, item, tuple(union(x, y, depth + 1) for x, y in zip(a.fields, b.fields, strict=True)))


def tuple_type(fields: list[Type]) -> Type:
    item = fields[0] if fields else None
    for field in fields:
        item = item and union(item, field)
    return Type(TUPLE, item, tuple(fields))


def kind_of(value: object) -> int:
    """The kinds that a Python object may have in compiled code. A list, dict or set of Python's own stays an OBJECT."""
    if type(value).__module__ == "datetime":
        return _KINDS_OF_TIMES.get(type(value).__name__, OBJECT)
    kind = KIND_OF_CLASS.get(type(value), OBJECT)
    return OBJECT if kind & CHANGEABLE or (type(value) is int and not -(2**63) <= value < 2**63) else kind


def type_of_sample(value: object, depth: int = 0) -> Type:
    """A guess at the type of other records, from one of them. Any field may be missing."""
    if value is None or depth >= _MAX_DEPTH:
        return ANY
    if type(value) is tuple and len(value) <= _MAX_FIELDS:
        return tuple_type([type_of_sample(field, depth + 1).or_none() for field in value])
    if type(value) in (list, dict, set):  # It is native if it was stored, and an OBJECT if a reader made it.
        return Type(KIND_OF_CLASS[type(value)] | OBJECT)
    return Type(kind_of(value))
