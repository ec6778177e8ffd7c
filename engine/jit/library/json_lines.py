"""The records of JsonLinesInputFormat, made from its lines. A line that the format may refuse is given up."""

from typing import Any

from engine.jit.emitting.flow import NONE_VALUE, Flow, assume, integer
from engine.jit.emitting.symbols import Data, Symbol, Tuple
from engine.jit.emitting.types import ABSENT, BOOL, FLOAT, INT, LIST, NONE, STR
from engine.jit.frontend.builtins import COMPILED
from engine.jit.frontend.iteration import for_each, lazy, readable
from engine.jit.frontend.operators import as_double, real
from engine.jit.library.json import Parsed, parse

_KINDS = {"str": STR, "int": INT, "float": INT | FLOAT, "bool": BOOL}


def read_line(shape: tuple[Any, ...], offset: int, line: str) -> None:
    """Stands for the format, as the first of the mappers that are compiled. It is never called.

    `shape` says whether the lines are pairs. Then it has each field's name, the name of its type, and the group and the
    name of the counter of the lines that lack it.
    """


def _read_line(flow: Flow, shape: Symbol, offset: Symbol, line: Symbol) -> Symbol:
    (is_pair, *fields), value = shape.known(), parse(flow, line, raises=False)
    if is_pair:
        key, item = (flow.narrow(value.member_or_absent(name, True), ~ABSENT) for name in ("key", "value"))
        record = Tuple([flow.choose(flow.has_kind(key, LIST), lambda: _as_tuple(flow, key), lambda: key), item])
    else:
        record = Tuple([offset, Tuple([_field(flow, value, *field) for field in fields]) if fields else value])
    return lazy(flow, lambda body: body(record))


def _as_tuple(flow: Flow, items: Data) -> Symbol:
    for_each(flow, items, lambda item: flow.narrow(flow.data(item), ~LIST))
    return COMPILED[id(tuple)](flow, items)


def _member(flow: Flow, value: Parsed, name: str, is_outermost: bool) -> Data:
    """The member of that very name, or else the one that the dots in the name lead to."""
    found: Data = value.member_or_absent(name, is_outermost)
    for dot in [index for index, character in enumerate(name) if character == "."]:

        def nested(dot: int = dot) -> Data:
            return _member(flow, value.member_or_absent(name[:dot], is_outermost), name[dot + 1 :], False)

        found = flow.data(flow.choose(flow.has_kind(found, ABSENT), nested, lambda found=found: found))  # type: ignore[misc]
    return found


def _field(flow: Flow, line: Parsed, name: str, type_name: str, *counter: str) -> Symbol:
    def absent() -> Symbol:
        names = readable(flow, Tuple([flow.literal(each) for each in counter]))
        return flow.operate_surely("increment", names, integer(1), gives=NONE_VALUE.type)

    member = _member(flow, line, name, True)
    field = flow.data(flow.choose(flow.has_kind(member, ABSENT), absent, lambda: assume(member, ~ABSENT)))
    if type_name not in _KINDS:
        return field
    field = flow.narrow(field, _KINDS[type_name] | NONE)
    if type_name == "float":
        return flow.choose(flow.has_kind(field, NONE), lambda: None, lambda: real(flow, as_double(flow, field)))
    return Data(field.type, field.head, field.word)


COMPILED[id(read_line)] = _read_line
