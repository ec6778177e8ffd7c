"""Calls of the standard library's pure functions: natively, through a memo, or else by Python each time."""

from collections.abc import Callable
from importlib import import_module
from re import Pattern
from typing import Any

from engine.jit import purity
from engine.jit.emitting.flow import Flow, assume
from engine.jit.emitting.symbols import Data, Lazy, Symbol, Tuple
from engine.jit.emitting.types import ABSENT, ANY, DICT, INT, LIST, NONE, OBJECT, STR, TIMES, TUPLE, Type
from engine.jit.frontend.iteration import collect, readable
from engine.jit.frontend.libraries import operate
from engine.jit.frontend.operators import call_python

_HASH_MODULES = ("hashlib", "_hashlib", "_blake2")
_RESULTS = {
    ("urllib.parse", "parse_qs"): Type(DICT),
    ("urllib.parse", "parse_qsl"): Type(LIST, Type(TUPLE)),
    **{("urllib.parse", name): Type(STR) for name in ("quote", "quote_plus", "unquote", "unquote_plus")},
}
_ONLY_OF_PATTERNS = ("match", "search", "fullmatch", "findall", "finditer", "sub", "subn")
# These are names only, so that a job without dates never loads `library.dates`, which says what each means.
_TIME_MODULES = ("datetime", "time", "calendar")
_TIME_MEMBERS = frozenset(
    {"year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo", "days", "seconds", "microseconds"}
    | {"weekday", "isoweekday", "toordinal", "date", "timestamp", "utcoffset", "total_seconds"}
    | {"strftime", "isoformat", "astimezone", "timetuple", "isocalendar"}
)


class _NewHash(Data):
    """A hash that this record made, so that feeding it changes nothing that lasts."""


def _feed(digest: Any, *arguments: object) -> None:
    digest.update(*arguments)


def _dates() -> Any:
    return import_module("engine.jit.library.dates")


def call_pure(
    flow: Flow, function: Any, arguments: list[Symbol], named: dict[str, Symbol], gives: Type = ANY
) -> Symbol:
    module, name = purity.library_name(function) or ("", "")
    gives = _RESULTS.get((module, name), gives)
    if function is int and len(arguments) + len(named) == 2:
        gives = Type(INT | OBJECT)  # A digest in hexadecimal passes 64 bits.
    if module == "statistics" and len(arguments) == 1 and isinstance(arguments[0], Lazy):
        with flow.handled_by(None):  # All the items come first here, so an exception might not be Python's first.
            return call_python(flow, function, [collect(flow, arguments[0])], named)
    if module in _TIME_MODULES and (found := _dates().call_function(flow, function, arguments, named)):
        return found  # type: ignore[no-any-return]
    if module in _HASH_MODULES:
        made = call_python(flow, function, arguments, named, Type(OBJECT))
        return _NewHash(made.type, made.head, made.word)
    if not purity.is_worth_remembering(function):
        return call_python(flow, function, arguments, named, gives)
    memo = import_module("engine.jit.library._memo")
    passed = readable(flow, Tuple([*arguments, *named.values()]))
    results = flow.literal_object(memo.Memo(function, tuple(named)))
    recalled = operate(flow, memo, "recall", results, passed, gives=gives._replace(kinds=gives.kinds | ABSENT))
    return flow.choose(
        flow.has_kind(recalled, ABSENT),
        lambda: call_python(flow, function, arguments, named, gives),
        lambda: assume(recalled, ~ABSENT),
        is_rare=True,
    )


def library_method(
    flow: Flow, receiver: Data, name: str, arguments: list[Symbol], named: dict[str, Symbol]
) -> Symbol | None:
    """The call, if it feeds a new hash or may be native to patterns or times. Else None, as with the next two."""
    if receiver.type.kinds & OBJECT and (
        name in _ONLY_OF_PATTERNS or (name, receiver.live_class) == ("split", Pattern)
    ):
        regex = import_module("engine.jit.library.regex")
        return regex.call_method(flow, receiver, name, arguments, named)  # type: ignore[no-any-return]
    if isinstance(receiver, _NewHash) and name == "update" and not named:
        return call_python(flow, _feed, [receiver, *arguments], gives=Type(NONE))
    if receiver.type.kinds & TIMES and (name in _TIME_MEMBERS or (name == "replace" and not arguments)):
        return _dates().call_method(flow, receiver, name, arguments, named)  # type: ignore[no-any-return]
    return None


def time_attribute(flow: Flow, owner: Symbol, name: str, otherwise: Callable[[], Symbol]) -> Symbol | None:
    if isinstance(owner, Data) and owner.type.kinds & TIMES and name in _TIME_MEMBERS:
        return _dates().attribute(flow, owner, name, otherwise)  # type: ignore[no-any-return]
    return None


def time_as_text(flow: Flow, value: Symbol, spec: Symbol | None = None) -> Data | None:
    """`str(value)`, or `format(value, spec)` with a constant spec that is not empty."""
    if not (isinstance(value, Data) and value.type.kinds & TIMES):
        return None
    if value.type.is_only(TIMES | OBJECT | NONE) or (spec is not None and spec.known().startswith("%")):
        return flow.data(_dates().to_text(flow, value, spec))
    return None
