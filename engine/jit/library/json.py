"""`json.loads` and `json.dumps`."""

import ast
import json
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from engine.jit import purity
from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, assume
from engine.jit.emitting.ir import VALUE_BYTES, Condition
from engine.jit.emitting.pruned import Pruned
from engine.jit.emitting.symbols import UNKNOWN, Data, Indexed, Symbol, View
from engine.jit.emitting.types import ABSENT, ANY, DICT, INTS, KIND_OF_CLASS, LIST, NONE, NUMBERS, STR, Type
from engine.jit.frontend import iteration, methods, operators
from engine.jit.frontend.builtins import COMPILED
from engine.jit.frontend.libraries import operate
from engine.jit.library import _json_dumps, _json_loads

_JSON = Type(NONE | NUMBERS | STR | LIST | DICT)


def _kinds_with(name: str) -> int:
    return sum(kind for cls, kind in KIND_OF_CLASS.items() if hasattr(cls, name)) & _JSON.kinds


class Parsed(Pruned):
    """A JSON value, or whatever stands in for one on another path."""

    def __init__(self, flow: Flow, bare: Data, selection: _json_loads.Selection) -> None:
        super().__init__(bare, selection)
        self._flow = flow

    def around(self, bare: Data) -> Self:
        return type(self)(self._flow, bare, self.selection)

    def _is_pruned_object(self) -> Condition:
        code = self._flow.code
        return code.compare("eq", code.calculate("and", self.head, 2**32 - 1), int(_json_loads.PRUNED))

    def _part(self, symbol: Symbol, selection: _json_loads.Selection) -> "Parsed":
        data = self._flow.data(symbol)
        return Parsed(self._flow, self._flow.narrow(data, _JSON.kinds) if self._is_only_json else data, selection)

    @property
    def _is_only_json(self) -> bool:
        return self.type.is_only(_JSON.kinds)

    def _name(self, symbol: Symbol) -> str | None:
        """The name of a member that can be selected by itself."""
        if self.selection.is_whole or not (isinstance(symbol, Data) and symbol.type.kinds == STR):
            return None
        name: str = symbol.known()
        return None if name is UNKNOWN else name

    def _member(self, place: int) -> Data:
        code = self._flow.code
        members, kinds = code.pointer(self.bare.word), Type(_JSON.kinds | ABSENT)
        return Data(kinds, code.load(members, place * VALUE_BYTES), code.load(members, place * VALUE_BYTES + 8))

    def member_or_absent(self, name: str, is_outermost: bool) -> "Parsed":
        """The member of an object, and ABSENT for any other value. The code has no other use of an outermost one."""
        flow, literal = self._flow, self._flow.literal(name)
        place, selection = self.selection.member(name)

        def of_dict() -> Symbol:
            return flow.choose(
                operators.compare(flow, ast.In, literal, self.bare),
                lambda: self._part(operators.get_item(flow, self.bare, literal), selection).bare,
                lambda: NO_VALUE,
            )

        def other() -> Symbol:
            if is_outermost:
                flow.give_up_on_error()
            return flow.choose(flow.has_kind(self, DICT), of_dict, lambda: NO_VALUE)

        member = flow.choose(self._is_pruned_object(), lambda: self._member(place), other)
        return Parsed(flow, flow.data(member), selection)

    def truth(self) -> Condition:
        flow = self._flow
        is_true = flow.choose(
            self._is_pruned_object(),
            lambda: flow.boolean(flow.code.compare("ne", flow.size_of(self), 0)),
            lambda: flow.boolean(operators.truth(flow, self.bare)),
        )
        return operators.truth(flow, is_true)

    def get_type(self) -> Symbol:
        flow = self._flow

        def among(classes: tuple[type, ...]) -> Symbol:
            if not classes:
                return operators.call_python(flow, type, [self.bare])
            cls, *others = classes
            is_one = self._is_pruned_object() if cls is dict else flow.has_kind(self, KIND_OF_CLASS[cls])
            return flow.choose(is_one, lambda: flow.literal_object(cls), lambda: among(tuple(others)))

        return among((dict, list, str, int))

    def get_item(self, index: Symbol) -> Symbol | None:
        flow = self._flow
        if isinstance(index, Data) and index.type.is_only(INTS) and not self.selection.is_whole:
            return self._part(operators.get_item(flow, self.bare, index), self.selection.items())
        if (name := self._name(index)) is None:
            return None
        place, selection = self.selection.member(name)

        def selected() -> Symbol:
            member = self._member(place)
            flow.fail_unless(flow.code.negate(flow.has_kind(member, ABSENT)), KeyError)
            return assume(member, ~ABSENT)

        def other() -> Symbol:
            return self._part(operators.get_item(flow, self.bare, index), selection).bare

        return Parsed(flow, flow.data(flow.choose(self._is_pruned_object(), selected, other)), selection)

    def contains(self, item: Symbol) -> Symbol | None:
        flow = self._flow
        if (name := self._name(item)) is None:
            return None
        place, _ = self.selection.member(name)
        return flow.choose(
            self._is_pruned_object(),
            lambda: flow.boolean(flow.code.negate(flow.has_kind(self._member(place), ABSENT))),
            lambda: flow.boolean(operators.compare(flow, ast.In, item, self.bare)),
        )

    def as_indexed(self, in_any_order: bool) -> Indexed | None:
        if self.selection.is_whole:
            return None
        items, each = iteration.as_indexed(self._flow, self.bare, in_any_order), self.selection.items()
        return Indexed(items.count, lambda index: self._part(items.item(index), each))

    def check_method(self, name: str) -> bool:
        flow = self._flow
        if self._is_only_json:
            if not hasattr(dict, name):  # It may be a Counter, say, that stands in.
                flow.require(flow.code.negate(flow.has_kind(self, DICT)))
            flow.fail_unless(flow.has_kind(self, _kinds_with(name)), AttributeError)
        return self._is_only_json

    def call_method(self, name: str, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol | None:
        flow = self._flow
        if _kinds_with(name) == STR and self.check_method(name):
            return methods.call_method(flow, assume(self.bare, STR), name, arguments, named)
        if name == "keys" and not (arguments or named) and self.check_method(name):
            return View(self, 0)
        if name != "get" or named or not 1 <= len(arguments) <= 2 or (wanted := self._name(arguments[0])) is None:
            return None
        place, selection = self.selection.member(wanted)
        default = flow.data(arguments[1]) if arguments[1:] else NONE_VALUE
        default = Data(default.type, default.head, default.word)  # If it is pruned, this selects all of it.

        def selected() -> Symbol:
            member = self._member(place)
            return flow.choose(flow.has_kind(member, ABSENT), lambda: default, lambda: assume(member, ~ABSENT))

        def other() -> Symbol:
            found = flow.data(methods.call_method(flow, self.bare, name, [arguments[0], default], {}))
            return flow.narrow(found, _JSON.kinds | default.type.kinds if self._is_only_json else ANY.kinds)

        return Parsed(flow, flow.data(flow.choose(self._is_pruned_object(), selected, other)), selection)


def parse(flow: Flow, text: Symbol, raises: bool) -> Parsed:
    parser = _json_loads.Parser(raises)
    arguments = iteration.readable(flow, text), flow.literal_object(parser)
    return Parsed(flow, operate(flow, _json_loads, "parse", *arguments, gives=_JSON), parser.selection)


def _loads(flow: Flow, s: Symbol) -> Symbol:
    return parse(flow, s, raises=flow.handler is not None)


def _dumps(flow: Flow, obj: Symbol, **named: Symbol) -> Symbol:
    options: dict[str, Any] = {name: symbol.known() for name, symbol in named.items()}
    is_known = all(type(each) in (bool, tuple) for each in options.values())
    try:
        style = _json_dumps.Style(partial(_FUNCTIONS["dumps"], **options), **options) if is_known else None
    except (TypeError, ValueError):
        style = None
    if style is None:
        return operators.call_python(flow, _FUNCTIONS["dumps"], [obj], named, Type(STR))
    return operate(
        flow, _json_dumps, "dump", iteration.readable(flow, obj), flow.literal_object(style), gives=Type(STR)
    )


_FUNCTIONS: dict[str, Callable[..., Any]] = {"loads": json.loads, "dumps": json.dumps}
for _name, _emitter in ("loads", _loads), ("dumps", _dumps):
    if purity.library_name(_FUNCTIONS[_name]) == ("json", _name):  # Some programs put a library's function there.
        COMPILED[id(_FUNCTIONS[_name])] = _emitter
