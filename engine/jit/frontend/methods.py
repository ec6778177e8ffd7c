"""Calls of the methods of values. To compile another one, give it an entry here and an operation in the runtime."""

from collections.abc import Hashable
from typing import NamedTuple

from engine.jit import purity
from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, assume, integer
from engine.jit.emitting.ir import Operand
from engine.jit.emitting.pruned import Pruned
from engine.jit.emitting.stand_ins import StandIn
from engine.jit.emitting.symbols import UNKNOWN, Data, Fields, Symbol, View
from engine.jit.emitting.types import ANY, BOOL, BYTES, DICT, INT, LIST, NONE, OBJECT, STR, TEXTS, TUPLE, Type
from engine.jit.frontend import formatting
from engine.jit.frontend.containers import call_container_method, sort
from engine.jit.frontend.iteration import as_sequence, collect, for_each, item_type, note_item, readable
from engine.jit.frontend.operators import call_python
from engine.jit.frontend.pure_calls import library_method
from engine.jit.frontend.state import changeable


class _Method(NamedTuple):
    """One that has an operation of the same name."""

    gives: str
    least_arguments: int = 0
    most_arguments: int = 0


_READING = {
    **dict.fromkeys(("lower", "upper"), _Method("text")),
    **dict.fromkeys(("isdigit", "isalpha", "isalnum", "islower", "isupper"), _Method("bool")),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), _Method("text", 0, 1)),
    **dict.fromkeys(("removeprefix", "removesuffix", "join"), _Method("text", 1, 1)),
    **dict.fromkeys(("startswith", "endswith"), _Method("bool", 1, 1)),
    **dict.fromkeys(("rfind", "index", "count"), _Method("int", 1, 1)),
    **dict.fromkeys(("split", "rsplit"), _Method("list", 0, 2)),
    **dict.fromkeys(("partition", "rpartition"), _Method("tuple", 1, 1)),
    "find": _Method("int", 1, 2),
    "encode": _Method("bytes", 0, 2),
    "decode": _Method("str", 0, 2),
    "replace": _Method("text", 2, 2),
    "get": _Method("any", 1, 2),
}
_CHANGING = {
    **dict.fromkeys(("append", "extend", "remove", "add", "discard"), _Method("none", 1, 1)),
    "insert": _Method("none", 2, 2),
    "reverse": _Method("none"),
    "pop": _Method("any", 0, 2),
    "setdefault": _Method("any", 1, 2),
}
# Guesses at what the methods of a text give, where Python runs them.
_LEFT_TO_PYTHON = {
    **dict.fromkeys(("title", "capitalize", "casefold", "swapcase", "translate", "format"), "text"),
    **dict.fromkeys(("zfill", "center", "ljust", "rjust"), "text"),
    **dict.fromkeys(("isspace", "isdecimal", "isnumeric", "istitle", "isascii"), "bool"),
    "splitlines": "list",
}
_VIEWS = ("keys", "values", "items")


def _result_type(gives: str, receiver: Type) -> Type:
    text = Type(receiver.kinds & TEXTS)
    if gives == "none":
        return NONE_VALUE.type
    if not text.kinds or not receiver.is_only(TEXTS | NONE):
        return ANY
    of_texts = {"text": text, "list": Type(LIST, text), "tuple": Type(TUPLE, text)}
    others = {"bool": BOOL, "int": INT, "bytes": BYTES, "str": STR}
    return of_texts.get(gives) or Type(others.get(gives, ANY.kinds))


def call_method(flow: Flow, receiver: Symbol, name: str, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
    if isinstance(receiver, StandIn) and (result := receiver.call_method(flow, name, arguments, named)):
        return result
    if isinstance(receiver, Pruned) and (result := receiver.call_method(name, arguments, named)):
        return result
    if isinstance(receiver, Data) and (result := library_method(flow, receiver, name, arguments, named)):
        return result
    if result := call_container_method(flow, receiver, name, arguments, named):
        return result
    if name in _CHANGING or name == "sort":
        return _change(flow, changeable(flow, receiver), name, arguments, named)
    data = readable(flow, receiver) if isinstance(receiver, Fields) else flow.data(receiver)
    if name in ("split", "rsplit") and list(named) == ["maxsplit"] and len(arguments) < 2:
        arguments, named = [*(arguments or [NONE_VALUE]), named["maxsplit"]], {}
    if name == "format" and data.type.kinds == STR and (template := data.known()) is not UNKNOWN:
        if formatted := formatting.format_method(flow, template, arguments, named):
            return formatted
    elif name == "split" and not named and (fields := _split(flow, data, arguments)):
        return fields
    elif name in _VIEWS and not (arguments or named):
        return View(flow.narrow(data, DICT | OBJECT), _VIEWS.index(name))
    elif name == "copy" and isinstance(receiver, Fields) and not (arguments or named):
        return collect(flow, data)
    method = _READING.get(name)
    gives = _result_type(method.gives if method else _LEFT_TO_PYTHON.get(name, "any"), data.type)
    if method is None or named or not method.least_arguments <= len(arguments) <= method.most_arguments:
        if data.live_class is not None and not purity.is_pure_method(data.live_class, name):
            flow.give_up(f"a call of `{name}` on an object that outlasts the record")
        return call_python(flow, name, [data, *arguments], named, gives)
    if name == "join":
        passed = [as_sequence(flow, arguments[0])]
    else:  # Only the default of `get` can be part of the result.
        passed = [flow.data(each) if name == "get" and i else readable(flow, each) for i, each in enumerate(arguments)]
    if name.endswith("strip"):
        passed = [*(passed or [NO_VALUE]), _table_of_characters(flow, passed)]
    return flow.operate(
        name, *[data, *passed, NO_VALUE, NO_VALUE][: max(1 + len(passed), 1 + method.most_arguments)], gives=gives
    )


def _table_of_characters(flow: Flow, arguments: list[Data]) -> Data:
    characters = arguments[0].known() if arguments and arguments[0].type.is_only(TEXTS) else UNKNOWN
    if characters is UNKNOWN:
        return NO_VALUE
    codes = set(characters if isinstance(characters, bytes) else characters.encode("ascii", "ignore"))
    return flow.literal(bytes(code in codes for code in range(256)))


def _split(flow: Flow, receiver: Data, arguments: list[Symbol]) -> Fields | None:
    """`split` at white space or at one ASCII character, without a list."""
    code, site, kinds = flow.code, flow.unique("split"), receiver.type.kinds & ~NONE
    if site in flow.guesses or kinds not in (STR, BYTES) or len(arguments) > 1:
        return None
    separator = arguments[0].known() if arguments else None
    is_one_byte = type(separator) is (str if kinds == STR else bytes) and len(separator) == 1 and separator.isascii()
    if separator is not None and not is_one_byte:
        return None
    flow.fail_unless(flow.has_kind(receiver, kinds), AttributeError)
    text = assume(receiver, kinds)
    if separator is None:
        found = flow.operate_surely("find_words", text, gives=Type(TUPLE))
    else:
        reach = integer(code.late_number(lambda: fields.reach))
        found = flow.operate_surely("find_fields", text, integer(ord(separator)), reach, gives=Type(TUPLE))
    fields = fields_at(flow, site, text, found, is_one_byte)
    return fields


def fields_at(flow: Flow, site: Hashable, text: Data, found: Data, is_one_byte: bool) -> Fields:
    """The parts of a text, given what `find_fields` has found; or unless `is_one_byte`, what `find_words` has."""
    code, kinds = flow.code, text.type.kinds
    positions, tag_and_flags = code.pointer(found.word), code.calculate("and", text.head, 2**32 - 1)

    def item(index: Operand) -> Symbol:
        first = index if is_one_byte else code.calculate("shl", index, 1)
        start = code.calculate("add", code.load_position(positions, first), int(is_one_byte))
        size = code.calculate("sub", code.load_position(positions, code.calculate("add", first, 1)), start)
        head = code.calculate("or", tag_and_flags, code.calculate("shl", size, 32))
        return Data(Type(kinds), head, code.calculate("add", text.word, start))

    return Fields(site, Type(kinds), flow.size_of(found), item)


def _change(flow: Flow, target: Data, name: str, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
    if name == "sort" and not arguments:
        sort(flow, flow.narrow(target, LIST | OBJECT), named)
        return NONE_VALUE
    method = _CHANGING.get(name)
    if method is None or named or not method.least_arguments <= len(arguments) <= method.most_arguments:
        flow.give_up(f"these arguments of `{name}`")
    if name == "extend":
        if not isinstance(arguments[0], Data):  # An iterator's items are added as they come.
            flow.narrow(target, LIST | OBJECT)
            for_each(flow, arguments[0], lambda item: _change(flow, target, "append", [item], {}))
            return NONE_VALUE
        note_item(flow, target, item_type(flow, arguments[0].type))
    passed = [flow.data(each) for each in arguments]
    if name in ("append", "insert"):
        note_item(flow, target, passed[-1].type)
    gives = (
        item_type(flow, target.type) if name == "pop" and target.type.kinds == LIST else _result_type(method.gives, ANY)
    )
    return flow.operate(name, *[target, *passed, NO_VALUE, NO_VALUE][: 1 + max(method.most_arguments, 1)], gives=gives)
