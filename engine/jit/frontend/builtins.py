"""The builtins that are compiled. Each is a function of the flow and the call's arguments, with the same signature."""

import ast
import math
import operator
from collections.abc import Callable
from typing import TypeVar

from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, Label, assume, integer
from engine.jit.emitting.ir import Operand
from engine.jit.emitting.pruned import Pruned
from engine.jit.emitting.symbols import UNKNOWN, Body, Callee, Data, Indexed, Lazy, Symbol, Tuple, View
from engine.jit.emitting.types import (
    ABSENT,
    ANY,
    BOOL,
    DICT,
    FLOAT,
    INT,
    INTS,
    KIND_OF_CLASS,
    LIST,
    NONE,
    NUMBERS,
    OBJECT,
    SET,
    STR,
    TIMES,
    TUPLE,
    Type,
)
from engine.jit.emitting.values import Values
from engine.jit.frontend import formatting
from engine.jit.frontend.containers import new_table, sort_new_list, update
from engine.jit.frontend.iteration import (
    as_indexed,
    collect,
    for_each,
    lazy,
    new_list,
    next_or,
    readable,
    start_iterating,
    step,
    stepped,
    unpack,
)
from engine.jit.frontend.operators import binary, call_python, compare, get_item, set_item, truth, unary
from engine.jit.runtime import tagged as tags

COMPILED: dict[int, Callable[..., Symbol]] = {}
"""By the id of the function that each stands for."""
RESULT_TYPES: dict[int, Type] = {
    **dict.fromkeys(map(id, (repr, ascii, bin, hex, oct, str, format)), Type(STR)),
    **dict.fromkeys(map(id, (int, hash, math.floor, math.ceil)), Type(INT)),
    **dict.fromkeys(map(id, (math.sqrt, math.log, math.log2, math.log10, math.exp)), Type(FLOAT)),
}
"""Guesses for the pure functions that Python runs."""
_MAX_RANGE = 2**61
F = TypeVar("F", bound=Callable[..., Symbol])


def compiles(function: object) -> Callable[[F], F]:
    def register(emitter: F) -> F:
        COMPILED[id(function)] = emitter
        return emitter

    return register


def as_callee(flow: Flow, function: Symbol) -> Callee:
    if not isinstance(function, Callee):
        flow.give_up("a call of a value")
    return function


@compiles(len)
def _len(flow: Flow, source: Symbol, /) -> Symbol:
    if isinstance(source, Tuple):
        return integer(len(source.items))
    if isinstance(source, Indexed | View) or flow.data(source).type.kinds in (LIST, TUPLE):
        return integer(as_indexed(flow, source).count())
    return flow.operate("length", flow.data(source), gives=Type(INT))


@compiles(int)
def _int(flow: Flow, source: Symbol, /) -> Symbol:
    data = readable(flow, source)
    return integer(data.word) if data.type.is_only(INTS) else flow.operate("to_int", data, gives=Type(INT))


@compiles(float)
def _float(flow: Flow, source: Symbol, /) -> Symbol:
    return flow.operate("to_float", readable(flow, source), gives=Type(FLOAT))


@compiles(str)
def _str(flow: Flow, source: Symbol, /) -> Symbol:
    return formatting.to_str(flow, source)


@compiles(bool)
def _bool(flow: Flow, source: Symbol, /) -> Symbol:
    return flow.boolean(truth(flow, source))


@compiles(format)
def _format(flow: Flow, source: Symbol, spec: Symbol, /) -> Symbol:
    return formatting.format_value(flow, source, spec)


@compiles(ord)
def _ord(flow: Flow, source: Symbol, /) -> Symbol:
    return flow.operate("ord", readable(flow, source), gives=Type(INT))


@compiles(chr)
def _chr(flow: Flow, source: Symbol, /) -> Symbol:
    return flow.operate("chr", readable(flow, source), gives=Type(STR))


@compiles(round)
def _round(flow: Flow, number: Symbol, ndigits: Symbol = NO_VALUE) -> Symbol:
    data, places = readable(flow, number), readable(flow, ndigits)
    gives = Type(INT if ndigits is NO_VALUE else INT | FLOAT) if data.type.is_only(NUMBERS | NONE) else ANY
    return flow.operate(
        "round", data, places, gives=data.type if data.type.kinds == FLOAT and places.type.kinds == INT else gives
    )


@compiles(abs)
def _abs(flow: Flow, number: Symbol, /) -> Symbol:
    data = readable(flow, number)

    def of_int() -> Symbol:
        whole = integer(data.word)
        return flow.choose(flow.code.compare("slt", data.word, 0), lambda: unary(flow, ast.USub, whole), lambda: whole)

    def of_other() -> Symbol:
        if data.type.is_only(NUMBERS | NONE):
            flow.fail_unless(flow.has_kind(data, FLOAT), TypeError)
            return Data(Type(FLOAT), 0, flow.code.calculate("and", data.word, 2**63 - 1))
        return call_python(flow, abs, [data])

    return flow.choose(flow.has_kind(data, INTS), of_int, of_other)


@compiles(divmod)
def _divmod(flow: Flow, a: Symbol, b: Symbol, /) -> Symbol:
    if not all(isinstance(side, Data) and side.type.is_only(INTS) for side in (a, b)):
        return call_python(flow, divmod, [a, b])
    return Tuple([binary(flow, ast.FloorDiv, a, b), binary(flow, ast.Mod, a, b)])


@compiles(isinstance)
def _isinstance(flow: Flow, source: Symbol, classes: Symbol, /) -> Symbol:
    data, known = readable(flow, source), classes.known()
    listed = known if type(known) is tuple else [known]
    if known is UNKNOWN or not all(type(each) is type for each in listed):
        flow.give_up("`isinstance` with anything but plain classes")
    asks_for_flavor = any(issubclass(each, dict) and each is not dict for each in listed)
    kinds = sum(kind for cls, kind in KIND_OF_CLASS.items() if issubclass(cls, known))
    return flow.choose(
        flow.has_kind(data, OBJECT | TIMES | DICT * asks_for_flavor),
        lambda: call_python(flow, isinstance, [data, classes], gives=Type(BOOL)),
        lambda: flow.boolean(flow.has_kind(assume(data, ~OBJECT), kinds)),
    )


@compiles(type)
def _type(flow: Flow, source: Symbol, /) -> Symbol:
    return source.get_type() if isinstance(source, Pruned) else call_python(flow, type, [source])


@compiles(list)
def _list(flow: Flow, source: Symbol | None = None, /) -> Symbol:
    return new_list(flow, []) if source is None else collect(flow, source)


@compiles(tuple)
def _tuple(flow: Flow, source: Symbol | None = None, /) -> Symbol:
    if source is None or isinstance(source, Tuple):
        return source or Tuple([])
    items = collect(flow, source)
    return flow.operate_surely("copy_as", items, integer(tags.TUPLE), gives=Type(TUPLE, items.type.item))


@compiles(set)
def _set(flow: Flow, source: Symbol | None = None, /) -> Symbol:
    return update(flow, new_table(flow, SET), source, {})


@compiles(dict)
def _dict(flow: Flow, source: Symbol | None = None, /, **named: Symbol) -> Symbol:
    return update(flow, new_table(flow, DICT), source, named)


@compiles(vars(dict)["fromkeys"])
def _from_keys(flow: Flow, keys: Symbol, value: Symbol = NONE_VALUE, /) -> Symbol:
    made, shared = new_table(flow, DICT), flow.data(value)
    for_each(flow, keys, lambda key: set_item(flow, made, key, shared))
    return made


@compiles(sorted)
def _sorted(flow: Flow, source: Symbol, /, **named: Symbol) -> Symbol:
    def of_any() -> Symbol:
        made = collect(flow, source, in_any_order="key" not in named)
        sort_new_list(flow, made, named)
        return made

    if named or not (isinstance(source, Data) and source.type.kinds == STR):
        return of_any()
    letters = flow.operate_surely("sorted_letters", source, gives=Type(LIST | NONE, source.type))
    return flow.choose(flow.has_kind(letters, NONE), of_any, lambda: assume(letters, LIST), is_rare=True)


@compiles(range)
def _range(flow: Flow, first: Symbol, second: Symbol | None = None, third: Symbol | None = None, /) -> Symbol:
    code = flow.code
    given = [integer(0), first] if second is None else [first, second]
    start, stop, step = (flow.narrow(flow.data(each), INTS).word for each in (*given, third or integer(1)))
    for word in start, stop, step:
        if not (isinstance(word, int) and abs(word) < _MAX_RANGE):
            flow.require(code.compare("ult", code.calculate("add", word, _MAX_RANGE), 2 * _MAX_RANGE))
    flow.fail_unless(code.compare("ne", step, 0), ValueError)
    rounding = code.calculate("sub", step, code.select(code.compare("slt", step, 0), -1, 1))
    steps = code.calculate("sdiv", code.calculate("add", code.calculate("sub", stop, start), rounding), step)
    count = code.select(code.compare("slt", steps, 0), 0, steps)
    return Indexed(lambda: count, lambda i: integer(code.calculate("add", start, code.calculate("mul", i, step))))


def _mapped(flow: Flow, source: Lazy, change: Callable[[Symbol], Symbol]) -> Lazy:
    def run(body: Body) -> None:
        handler = flow.handler

        def mapped(item: Symbol) -> None:
            with flow.handled_by(handler):
                result = change(item)
            body(result)

        for_each(flow, source, mapped)

    return lazy(flow, run, source.step and (lambda end: change(step(flow, source, end))))


@compiles(enumerate)
def _enumerate(flow: Flow, iterable: Symbol, start: Symbol | None = None) -> Symbol:
    number = flow.unique("number")
    flow.variables[number] = flow.narrow(flow.data(start or integer(0)), INT)

    def numbered(item: Symbol) -> Symbol:
        current = flow.variables[number]
        flow.variables[number] = binary(flow, ast.Add, current, integer(1))
        return Tuple([current, item])

    return _mapped(flow, start_iterating(flow, iterable), numbered)


@compiles(zip)
def _zip(flow: Flow, first: Symbol, /, *others: Symbol, strict: Symbol = NONE_VALUE) -> Symbol:
    """One of them may be a generator. That one drives the loop, and the others are asked for an item at a time."""
    sources = [start_iterating(flow, each) for each in (first, *others)]
    driver = next((place for place, source in enumerate(sources) if source.step is None), 0)

    def pull(end: Label, some: list[Lazy] = sources) -> Tuple:
        return Tuple([step(flow, source, end) for source in some])

    def pull_strictly(end: Label) -> Symbol:
        first_ended, uneven, found = Label(), Label(), Label()

        def finish() -> None:
            flow.arrive(first_ended)
            for source in sources[1:]:
                expect_end(source)
            flow.jump(end)

        def expect_end(source: Lazy) -> None:
            ended = Label()
            flow.walk(lambda: step(flow, source, ended), uneven)
            flow.arrive(ended)

        flow.walk(lambda: Tuple([step(flow, sources[0], first_ended), *pull(uneven, sources[1:]).items]), found)
        flow.walk(finish, found)
        flow.walk(lambda: flow.arrive(uneven) and flow.give_up_on_error(), found)
        return flow.arrive(found)

    if strict is not NONE_VALUE and strict.known() is not False:
        if strict.known() is not True:
            flow.give_up("`zip` with a `strict` that is not a constant")
        return stepped(flow, pull_strictly)

    def run(body: Body) -> None:
        earlier, end = flow.unique("zipped"), Label()

        def pull_earlier() -> None:
            flow.variables[earlier] = Tuple([flow.data(item) for item in pull(end, sources[:driver]).items])

        def zipped(item: Symbol) -> None:
            before = unpack(flow, flow.variables[earlier], driver) if driver else []
            body(Tuple([*before, item, *pull(end, sources[driver + 1 :]).items]))
            if driver:
                pull_earlier()

        def zip_all() -> None:
            pull_earlier()
            for_each(flow, sources[driver], zipped)

        flow.walk(zip_all, end)
        flow.arrive(end)

    return lazy(flow, run, pull if all(source.step for source in sources) else None)


def _zip_starred(flow: Flow, rows: Symbol) -> Symbol:
    """The rows are read at once, so they have to be tuples, which cannot change meanwhile."""
    return start_iterating(flow, flow.operate_surely("transpose", collect(flow, rows), gives=Type(LIST, Type(TUPLE))))


STARRED: dict[int, Callable[[Flow, Symbol], Symbol]] = {id(zip): _zip_starred}
"""Like COMPILED, for a call whose only argument has a star and an unknown length."""


@compiles(reversed)
def _reversed(flow: Flow, source: Symbol, /) -> Symbol:
    if isinstance(source, Data):
        source = flow.narrow(source, LIST | TUPLE | STR)
    items = as_indexed(flow, source)
    count = items.count()

    def item(index: Operand) -> Symbol:
        flow.require(flow.code.compare("eq", items.count(), count))
        return items.item(flow.code.calculate("sub", flow.code.calculate("sub", count, 1), index))

    return start_iterating(flow, Indexed(lambda: count, item))


@compiles(map)
def _map(flow: Flow, function: Symbol, iterable: Symbol, /, *others: Symbol) -> Symbol:
    callee = as_callee(flow, function)
    if others:
        rows = start_iterating(flow, _zip(flow, iterable, *others))
        return _mapped(flow, rows, lambda row: callee.call(unpack(flow, row, 1 + len(others)), {}))
    return _mapped(flow, start_iterating(flow, iterable), lambda item: callee.call([item], {}))


@compiles(filter)
def _filter(flow: Flow, function: Symbol, iterable: Symbol, /) -> Symbol:
    is_none = isinstance(function, Data) and function.type.kinds == NONE
    test, source = None if is_none else as_callee(flow, function), start_iterating(flow, iterable)

    def run(body: Body) -> None:
        def filtered(item: Symbol) -> None:
            flow.when(truth(flow, test.call([item], {}) if test else item), lambda: body(item))

        for_each(flow, source, filtered)

    return lazy(flow, run)


def _search(flow: Flow, source: Symbol, wanted: bool) -> Symbol:
    end = Label()

    def test(item: Symbol) -> None:
        found = truth(flow, item)
        flow.when(found if wanted else flow.code.negate(found), lambda: flow.jump(end, flow.boolean(wanted)))

    def search() -> Symbol:
        for_each(flow, source, test, in_any_order=True)
        return flow.boolean(not wanted)

    flow.walk(search, end)
    return flow.arrive(end)


@compiles(any)
def _any(flow: Flow, source: Symbol, /) -> Symbol:
    return _search(flow, source, True)


@compiles(all)
def _all(flow: Flow, source: Symbol, /) -> Symbol:
    return _search(flow, source, False)


@compiles(iter)
def _iter(flow: Flow, source: Symbol, /) -> Symbol:
    return start_iterating(flow, source)


@compiles(next)
def _next(flow: Flow, source: Symbol, default: Symbol | None = None, /) -> Symbol:
    if not isinstance(source, Lazy):
        flow.give_up("`next` on anything but an iterator")
    if source.step is not None:
        return next_or(flow, source, lambda: default or flow.give_up("StopIteration"))
    end = Label()

    def first() -> Symbol:
        for_each(flow, source, lambda item: flow.jump(end, item))
        return default or flow.give_up("StopIteration")

    flow.walk(first, end)
    return flow.arrive(end)


@compiles(sum)
def _sum(flow: Flow, source: Symbol, /, start: Symbol | None = None) -> Symbol:
    first, has_floats = flow.data(start or integer(0)), flow.unique("not only integers")
    if isinstance(source, Values) and first.type.kinds == INT:
        return source.total(first)
    if has_floats in flow.guesses or first.type.kinds != INT:
        # Here all the items come before the first addition, so an exception might not be Python's first.
        with flow.handled_by(None):
            items = collect(flow, source)
            is_numeric = (items.type.item or ANY).is_only(NUMBERS | NONE) and first.type.is_only(NUMBERS)
            return flow.operate("sum", items, first, gives=Type(INT | FLOAT) if is_numeric else ANY)
    total = flow.unique("total")

    def add(item: Symbol) -> None:
        if not (isinstance(item, Data) and item.type.is_only(INTS)):
            flow.revise(has_floats)
        flow.variables[total] = binary(flow, ast.Add, flow.variables[total], item)

    flow.variables[total] = first
    for_each(flow, source, add)
    return flow.variables.pop(total)


def _extreme(flow: Flow, op: type, arguments: tuple[Symbol, ...], key: Symbol, default: Symbol | None) -> Symbol:
    rank = None if isinstance(key, Data) and key.type.kinds == NONE else as_callee(flow, key)
    if not arguments or (len(arguments) > 1 and default is not None):
        flow.fail(TypeError)
    best, best_rank = flow.unique("best"), flow.unique("best rank")

    def consider(item: Symbol) -> None:
        data = flow.data(item)
        ranked = flow.data(rank.call([data], {})) if rank else data
        before = flow.data(flow.variables[best_rank])
        is_better = flow.choose(
            flow.has_kind(before, ABSENT),
            lambda: flow.boolean(True),
            lambda: flow.boolean(compare(flow, op, ranked, assume(before, ~ABSENT))),
        )
        flow.when(truth(flow, is_better), lambda: flow.variables.update({best: data, best_rank: ranked}))

    flow.variables[best] = flow.variables[best_rank] = NO_VALUE
    for_each(flow, arguments[0] if len(arguments) == 1 else Tuple(list(arguments)), consider)
    found = flow.data(flow.variables.pop(best))
    del flow.variables[best_rank]
    return flow.choose(
        flow.has_kind(found, ABSENT), lambda: default or flow.fail(ValueError), lambda: assume(found, ~ABSENT)
    )


@compiles(min)
def _min(flow: Flow, *arguments: Symbol, key: Symbol = NONE_VALUE, default: Symbol | None = None) -> Symbol:
    return _extreme(flow, ast.Lt, arguments, key, default)


@compiles(max)
def _max(flow: Flow, *arguments: Symbol, key: Symbol = NONE_VALUE, default: Symbol | None = None) -> Symbol:
    return _extreme(flow, ast.Gt, arguments, key, default)


@compiles(operator.itemgetter)
def _itemgetter(flow: Flow, first: Symbol, /, *others: Symbol) -> Symbol:
    def get(arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        flow.fail_unless(len(arguments) == 1 and not named, TypeError)
        items = [get_item(flow, arguments[0], index) for index in (first, *others)]
        return Tuple(items) if others else items[0]

    return Callee(get)
