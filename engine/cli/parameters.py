"""Turns `-p name=value` into a function's arguments, by its annotations."""

from collections.abc import Callable, Sequence
from datetime import date, time
from enum import Enum
from inspect import BoundArguments, Parameter, signature
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from engine.errors import JobError

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def arguments_for(function: Callable[..., object], settings: Sequence[str]) -> BoundArguments:
    found = signature(function, eval_str=True)
    named = {name: p for name, p in found.parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    rest = next((p for p in found.parameters.values() if p.kind is p.VAR_KEYWORD), None)
    bound = found.bind_partial()
    bound.apply_defaults()
    for setting in settings:
        given, equals, text = setting.partition("=")
        name = given.replace("-", "_")
        if not equals:
            raise JobError(f"-p takes NAME=VALUE, not {setting!r}")
        parameter = named.get(name, rest)
        if parameter is None:
            raise JobError(f"the job has no parameter {given!r}; it has {', '.join(named) or 'none'}")
        kind = _type_of(parameter)
        try:
            value = _converted(text, kind)
        except (ValueError, TypeError, LookupError, ArithmeticError):
            raise JobError(f"the parameter {name} takes {_described(kind)}, not {text!r}") from None
        (bound.arguments[parameter.name] if parameter is rest else bound.arguments)[name] = value
    if missing := [name for name in named if name not in bound.arguments]:
        raise JobError(f"the job needs {' '.join(f'-p {name}=...' for name in missing)}")
    return bound


def _type_of(parameter: Parameter) -> Any:
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    return str if parameter.default is parameter.empty or parameter.default is None else type(parameter.default)


def _converted(text: str, kind: Any) -> object:
    origin, members = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        return _converted(text, members[0])
    if origin is Literal:
        return {str(member): member for member in members}[text]
    if origin in (Union, UnionType):
        if text == "None" and NoneType in members:
            return None
        # str is tried last, since any text would pass for one.
        for member in sorted(members, key=lambda member: member is str):
            try:
                return _converted(text, member)
            except (ValueError, TypeError, LookupError, ArithmeticError):
                continue
        raise ValueError(text)
    if origin in (list, set, frozenset, tuple, Sequence):
        items = text.split(",") if text else []
        fixed = origin is tuple and members and ... not in members
        kinds = members if fixed else [members[0] if members else str] * len(items)
        converted = [_converted(item, member) for item, member in zip(items, kinds, strict=True)]
        return converted if origin is Sequence else origin(converted)
    if kind in (Any, object):
        return text
    if kind is bool:
        return _BOOLEANS[text.lower()]
    if kind is bytes:
        return text.encode(errors="surrogateescape")
    if isinstance(kind, type) and issubclass(kind, Enum):
        return ({str(member.value): member for member in kind} | dict(kind.__members__))[text]
    if isinstance(kind, type) and issubclass(kind, date | time):
        return kind.fromisoformat(text)
    return kind(text)


def _described(kind: Any) -> str:
    if kind is bool:
        return "true or false"
    if isinstance(kind, type) and issubclass(kind, Enum):
        return f"one of {', '.join(kind.__members__)}"
    return f"a value of type {kind.__name__ if isinstance(kind, type) else str(kind).replace('typing.', '')}"
