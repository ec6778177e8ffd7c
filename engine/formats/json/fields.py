"""The fields that a JSON format is asked for: their names, their types, and how each is taken from an object."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, NewType, Union, get_args, get_origin

import msgspec
import msgspec.inspect

from engine.errors import JobError
from engine.formats.json._reader import ABSENT

NATIVE_TYPES = [Any, str, int, float, bool]
_MAX_EXACT_FLOAT = 2**53


class FailedConverter(Exception):
    def __init__(self, name: str, error: Exception) -> None:
        self.name, self.error = name, error


class JsonField(NamedTuple):
    name: str
    kind: Any
    """The type that msgspec checks and makes. It allows None."""
    function: Callable[[Any], Any] | None
    """What then converts the value, if the user gave a function in place of a type."""
    is_optional: bool
    """Whether it may be absent from every line."""
    native_type: int | None
    """The index of its type in NATIVE_TYPES, or None if Python has to convert it."""
    has_decimals: bool = False

    def read(self, line: dict[str, Any], text: str) -> Any:
        """Return the field's value in an object that Python's json has made of `text`, or ABSENT."""
        if self.has_decimals:  # A float would lose digits.
            import json

            line = json.loads(text, parse_float=Decimal)
        value = _member(line, self.name)
        if value is None or value is ABSENT:
            return value
        if self.function is not None:
            try:
                return self.function(value)
            except MemoryError:
                raise
            except Exception as error:
                raise FailedConverter(self.name, error) from error
        if self.kind == int | None and type(value) is float and value.is_integer() and abs(value) < _MAX_EXACT_FLOAT:
            return int(value)
        try:
            return msgspec.convert(value, self.kind, str_keys=True)
        except msgspec.ValidationError as error:
            raise ValueError(f"{error} - at `$.{self.name}`") from error


def _member(value: Any, name: str) -> Any:
    """Return the member of that very name, or else the one that the dots in the name lead to."""
    if not isinstance(value, dict):
        return ABSENT
    if name in value:
        return value[name]
    dot = name.find(".")
    while dot >= 0:
        if (found := _member(value.get(name[:dot]), name[dot + 1 :])) is not ABSENT:
            return found
        dot = name.find(".", dot + 1)
    return ABSENT


def checked_fields(kinds: Mapping[str, Any]) -> tuple[JsonField, ...]:
    """Return a JsonField for each name. A kind is a type, a function, or None if only the name was given."""
    fields = []
    for name, kind in kinds.items():
        try:
            fields.append(_field(name, kind))
            line_decoder((fields[-1],))
        except (TypeError, ValueError) as error:
            raise JobError(f"the JSON field {name!r:.80} cannot be read as {kind!r:.80}: {error}") from error
    return tuple(fields)


def _field(name: str, kind: Any) -> JsonField:
    if not isinstance(name, str):
        raise TypeError("its name is not text")
    if kind is None or kind is Any or kind is object:
        return JsonField(name, Any, None, is_optional=kind is not None, native_type=0)
    choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    is_optional = NoneType in choices
    only, *others = [choice for choice in choices if choice is not NoneType] or [kind]
    if not others and only in NATIVE_TYPES:
        return JsonField(name, only | None, None, is_optional, NATIVE_TYPES.index(only))
    if not others and _is_function(only):
        return JsonField(name, Any, only, is_optional, native_type=None)
    has_decimals = "DecimalType" in repr(msgspec.inspect.type_info(kind))
    return JsonField(name, kind | None, None, is_optional, native_type=None, has_decimals=has_decimals)


def _is_function(kind: Any) -> bool:
    """Whether it is a function, or a class that msgspec knows nothing of."""
    if isinstance(kind, type):
        return isinstance(msgspec.inspect.type_info(kind), msgspec.inspect.CustomType)
    return callable(kind) and get_origin(kind) is None and not isinstance(kind, NewType)


@lru_cache(maxsize=32)
def line_decoder(fields: tuple[JsonField, ...]) -> Callable[[bytes], Any]:
    """Return a decoder that builds a struct of only these fields, and only checks the syntax of the others."""
    if any(field.function for field in fields):
        return _refuse
    slots = [(f"field{i}", f.kind, msgspec.field(default=ABSENT, name=f.name)) for i, f in enumerate(fields)]
    return msgspec.json.Decoder(msgspec.defstruct("Line", slots, gc=False)).decode


def _refuse(line: bytes) -> Any:
    raise ValueError("only JsonField.read() calls a function")
