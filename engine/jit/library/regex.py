"""`re`: its functions, the methods of compiled patterns, and matches."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from engine.jit.emitting.flow import NONE_VALUE, Flow, integer
from engine.jit.emitting.ir import Operand
from engine.jit.emitting.stand_ins import StandIn
from engine.jit.emitting.symbols import UNKNOWN, Body, Callee, Data, Indexed, Known, Symbol, Tuple
from engine.jit.emitting.types import (
    INT,
    LIST,
    NONE,
    OBJECT,
    STR,
    TEXTS,
    TUPLE,
    Type,
    kind_of,
    tuple_type,
    union,
)
from engine.jit.frontend.builtins import COMPILED
from engine.jit.frontend.iteration import build_list, for_each, lazy, readable
from engine.jit.frontend.libraries import operate
from engine.jit.frontend.pure_calls import call_pure
from engine.jit.library import _regex
from engine.jit.runtime import tagged as tags
from engine.patterns.syntax import parse_template

# The parameters of a pattern's methods: those that are required, and the others.
_METHODS = {
    **dict.fromkeys((*_regex.FINDERS, "findall"), (("string",), ("pos", "endpos"))),
    **dict.fromkeys(("sub", "subn"), (("repl", "string"), ("count",))),
    "split": (("string",), ("maxsplit",)),
}
_COUNTS = ("count", "maxsplit")


class Match(StandIn):
    """A match or None, as _regex.pyx holds it. The guess at its items is the type of its text."""

    def as_data(self, flow: Flow) -> Data:
        with flow.handled_by(None):
            return operate(flow, _regex, "original", self.held, gives=Type(OBJECT | NONE))

    def get_item(self, flow: Flow, index: Symbol) -> Symbol:
        flow.fail_unless(flow.has_kind(self.held, TUPLE), TypeError)
        return self._group(flow, index)

    def attribute(self, flow: Flow, name: str, only_checks: bool) -> Symbol | None:
        if only_checks and hasattr(re.Match, name) and not hasattr(None, name):
            flow.fail_unless(flow.has_kind(self.held, TUPLE), AttributeError)
            return NONE_VALUE
        if name not in ("lastindex", "lastgroup"):
            return None
        gives = Type(NONE | (STR if name == "lastgroup" else INT))
        return operate(flow, _regex, "last_group", self.held, flow.literal(name == "lastgroup"), gives=gives)

    def call_method(self, flow: Flow, name: str, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol | None:
        if name in ("groups", "groupdict") and (given := _bind((), ("default",), arguments, named)) is not None:
            return self._all_groups(flow, name, flow.data(given.get("default", NONE_VALUE)))
        if name == "group" and not named:
            groups = [self._group(flow, index) for index in arguments or [integer(0)]]
            return Tuple(groups) if len(groups) > 1 else groups[0]
        if name in ("start", "end", "span") and len(arguments) <= 1 and not named:
            index = readable(flow, arguments[0]) if arguments else integer(0)
            ends: list[Symbol] = [
                operate(flow, _regex, "position", self.held, index, flow.literal(end == "end"), gives=Type(INT))
                for end in ("start", "end")
                if name in (end, "span")
            ]
            return Tuple(ends) if name == "span" else ends[0]
        return None

    def _text_type(self) -> Type:
        return self.held.type.item or Type(TEXTS)

    def _group(self, flow: Flow, index: Symbol) -> Symbol:
        return operate(flow, _regex, "group", self.held, readable(flow, index), gives=self._text_type().or_none())

    def _all_groups(self, flow: Flow, name: str, default: Data) -> Symbol:
        group = union(self._text_type(), default.type)
        if name == "groups":
            return operate(flow, _regex, "groups", self.held, default, gives=Type(TUPLE, group))
        gives = Type(TUPLE, tuple_type([Type(STR), group]))
        return COMPILED[id(dict)](flow, operate(flow, _regex, "named_groups", self.held, default, gives=gives))


def _bind(
    required: tuple[str, ...], optional: tuple[str, ...], arguments: list[Symbol], named: dict[str, Symbol]
) -> dict[str, Symbol] | None:
    """The arguments by name, in the order of the parameters. None if Python would refuse them."""
    names = required + optional
    given = dict(zip(names, arguments, strict=False)) | named
    if len(given) < len(arguments) + len(named) or not set(required) <= set(given) <= set(names):
        return None
    return {name: given[name] for name in names if name in given}


def call_method(
    flow: Flow, pattern: Data, name: str, arguments: list[Symbol], named: dict[str, Symbol]
) -> Symbol | None:
    """A call on what may be a compiled pattern. None if it is left to Python."""
    given = _bind(*_METHODS[name], arguments, named)
    if given is None:
        return None
    known = pattern.known() if pattern.live_class is re.Pattern else None
    known = known if isinstance(known, re.Pattern) else None
    text = readable(flow, given["string"])
    text_type = Type(kind_of(known.pattern) if known else text.type.kinds & TEXTS or TEXTS)
    if name in ("sub", "subn"):
        return _substitute(flow, pattern, known, name == "subn", given | {"string": text}, text_type)
    if name == "split":
        call = readable(flow, Tuple([pattern, text, given.get("maxsplit", integer(0))]))
        piece = text_type if known and not known.groups else text_type.or_none()
        return operate(flow, _regex, "split", call, gives=Type(LIST, piece))
    window = [given.get("pos", integer(0)), given["endpos"]] if "endpos" in given else list(given.values())[1:]
    if name == "findall":
        found = union(text_type, Type(TUPLE, text_type))
        if known:
            found = tuple_type([text_type] * known.groups) if known.groups > 1 else text_type
        return operate(flow, _regex, name, readable(flow, Tuple([pattern, text, *window])), gives=Type(LIST, found))
    last = _find(flow, name, [pattern, *map(flow.data, (given["string"], *window))], text_type)
    return lazy(flow, lambda body: for_each(flow, _matches(flow, last), body)) if name == "finditer" else Match(last)


def _find(flow: Flow, name: str, call: list[Data], text_type: Type) -> Data:
    finder, gives = integer(_regex.FINDERS.index(name)), Type(TUPLE | NONE * (name != "finditer"), text_type)
    return operate(flow, _regex, "find", flow.tuple_on_stack(call), finder, gives=gives)


def _matches(flow: Flow, last: Data) -> Indexed:
    """All the matches of a search, given its last one."""

    def match(index: Operand) -> Symbol:
        head = flow.code.calculate("add", flow.code.calculate("shl", index, 32), 1 << 32 | tags.TUPLE)
        return Match(Data(last.type, head, last.word))

    return Indexed(lambda: flow.size_of(last), match)


def _substitute(
    flow: Flow,
    pattern: Data,
    known: re.Pattern[Any] | None,
    also_counts: bool,
    given: dict[str, Symbol],
    text_type: Type,
) -> Symbol:
    replacement, text = given["repl"], flow.data(given["string"])
    if isinstance(replacement, Callee):
        if "count" in given or (isinstance(replacement, Known) and not callable(replacement.live)):
            flow.give_up("these arguments of `sub`")
        last = _find(flow, "finditer", [pattern, text], text_type)
        result = _replace_by_calls(flow, last, replacement, text_type)
        return Tuple([result, integer(flow.size_of(last))]) if also_counts else result
    call = readable(flow, Tuple([pattern, replacement, text, given.get("count", integer(0))]))
    template = _template(known, replacement)
    pieces = NONE_VALUE if template is None else flow.tuple_on_stack([flow.literal(piece) for piece in template])
    gives = tuple_type([text_type, Type(INT)]) if also_counts else text_type
    return operate(flow, _regex, "sub", call, pieces, flow.literal(also_counts), gives=gives)


def _template(pattern: re.Pattern[Any] | None, replacement: Symbol) -> tuple[str | bytes | int, ...] | None:
    is_text = pattern and isinstance(replacement, Data) and replacement.type.kinds == kind_of(pattern.pattern)
    if pattern is None or not is_text or (template := replacement.known()) is UNKNOWN:
        return None
    try:
        return parse_template(pattern, template)
    except (re.error, IndexError, Warning):
        return None


def _replace_by_calls(flow: Flow, last: Data, function: Callee, text_type: Type) -> Symbol:
    def text_before(match: Data, is_rest: bool) -> Data:
        return operate(flow, _regex, "text_before", match, flow.literal(is_rest), gives=text_type)

    def fill(append: Body) -> None:
        def replace(match: Symbol) -> None:
            assert isinstance(match, Match)
            append(text_before(match.held, False))
            append(function.call([match], {}))

        for_each(flow, _matches(flow, last), replace)
        append(text_before(last, True))

    nothing = flow.literal("" if text_type.kinds & STR else b"")
    return flow.operate_surely("join", nothing, build_list(flow, fill), gives=nothing.type)


def _compile(flow: Flow, source: Symbol, flags: Symbol) -> Data:
    text, bits = source.known(), flags.known()
    if type(bits) in (int, re.RegexFlag):
        if bits & re.DEBUG:
            flow.give_up("`re.DEBUG`")
        flags = flow.literal(int(bits))
        if type(text) in (str, bytes, re.Pattern):
            with suppress(Exception):  # The call raises it when it is reached.
                pattern = flow.literal(re.compile(text, bits))
                pattern.live_class = re.Pattern
                return pattern
    return flow.data(call_pure(flow, re.compile, [source, flags], {}, Type(OBJECT)))


def _call_function(
    function: Callable[..., Any], name: str, flow: Flow, /, *arguments: Symbol, **named: Symbol
) -> Symbol:
    required, optional = _METHODS.get(name, ((), ()))
    counts = tuple(each for each in optional if each in _COUNTS)
    given = _bind(("pattern", *required), (*counts, "flags"), list(arguments), named)
    warns = sys.version_info >= (3, 13) and counts and len(arguments) > 1 + len(required)
    if given and not warns:
        pattern = _compile(flow, given.pop("pattern"), given.pop("flags", integer(0)))
        if result := pattern if name == "compile" else call_method(flow, pattern, name, [], given):
            return result
    return call_pure(flow, function, list(arguments), named)


COMPILED.update(
    {id(getattr(re, name)): partial(_call_function, getattr(re, name), name) for name in (*_METHODS, "compile")}
)
