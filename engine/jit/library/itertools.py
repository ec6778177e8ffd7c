"""`itertools`. Like every iterator, these are loops that are emitted in line."""

import ast
import itertools
from collections.abc import Callable, Hashable
from functools import reduce

from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, Label, assume, integer
from engine.jit.emitting.ir import Operand
from engine.jit.emitting.symbols import Body, Data, Indexed, Lazy, Symbol, Tuple
from engine.jit.emitting.types import ABSENT, FLOAT, INT, NONE, OBJECT
from engine.jit.frontend.builtins import STARRED, as_callee, compiles
from engine.jit.frontend.iteration import (
    as_indexed,
    collect,
    counter,
    for_each,
    lazy,
    next_or,
    start_iterating,
    step,
    stepped,
)
from engine.jit.frontend.operators import binary, compare, truth

_MAX_NESTED = 5


def _loop_count(flow: Flow, symbol: Symbol) -> int:
    count = symbol.known()
    if type(count) is not int or not 0 <= count <= _MAX_NESTED:
        flow.give_up(f"tuples from `itertools` whose length is not a constant up to {_MAX_NESTED}")
    return count


def _nested(
    flow: Flow,
    pools: list[Indexed],
    first_after: Callable[[Operand], Operand] = lambda _: 0,
    are_distinct: bool = False,
) -> Lazy:
    """A loop for each pool. `first_after` says where one starts, given the place of the one around it."""
    code = flow.code

    def run(body: Body, places: tuple[Operand, ...] = (), items: tuple[Symbol, ...] = ()) -> None:
        if len(places) == len(pools):
            body(Tuple(list(items)))
            return
        pool, first = pools[len(places)], first_after(places[-1]) if places else 0
        count = code.calculate("sub", pool.count(), first)

        def turn(place: Symbol) -> None:
            index, is_new = flow.data(place).word, code.negate(False)
            for earlier in places if are_distinct else ():
                is_new = code.both(is_new, code.compare("ne", index, earlier))
            flow.when(is_new, lambda: run(body, (*places, index), (*items, pool.item(index))))

        for_each(flow, Indexed(lambda: count, lambda i: integer(code.calculate("add", i, first))), turn)

    return lazy(flow, run)


def _pools(flow: Flow, iterable: Symbol, count: Symbol) -> list[Indexed]:
    return [as_indexed(flow, collect(flow, iterable))] * _loop_count(flow, count)


@compiles(itertools.combinations)
def _combinations(flow: Flow, iterable: Symbol, r: Symbol) -> Symbol:
    return _nested(flow, _pools(flow, iterable, r), lambda place: flow.code.calculate("add", place, 1))


@compiles(itertools.combinations_with_replacement)
def _combinations_with_replacement(flow: Flow, iterable: Symbol, r: Symbol) -> Symbol:
    return _nested(flow, _pools(flow, iterable, r), lambda place: place)


@compiles(itertools.permutations)
def _permutations(flow: Flow, iterable: Symbol, r: Symbol = NONE_VALUE) -> Symbol:
    return _nested(flow, _pools(flow, iterable, r), are_distinct=True)


@compiles(itertools.product)
def _product(flow: Flow, *iterables: Symbol, repeat: Symbol | None = None) -> Symbol:
    times = _loop_count(flow, repeat or integer(1))
    flow.require(0 < times * len(iterables) <= _MAX_NESTED)
    return _nested(flow, [as_indexed(flow, collect(flow, each)) for each in iterables] * times)


@compiles(itertools.chain)
def _chain(flow: Flow, *iterables: Symbol) -> Symbol:
    def run(body: Body) -> None:
        for iterable in iterables:
            for_each(flow, iterable, body)

    return lazy(flow, run)


@compiles(vars(itertools.chain)["from_iterable"])
def _from_iterable(flow: Flow, iterables: Symbol, /) -> Symbol:
    source = start_iterating(flow, iterables)
    return lazy(flow, lambda body: for_each(flow, source, lambda each: for_each(flow, each, body)))


STARRED[id(itertools.chain)] = lambda flow, iterables: _from_iterable(flow, collect(flow, iterables))


def _bound(flow: Flow, symbol: Symbol, default: int) -> Operand:
    data = flow.narrow(flow.data(symbol), INT | NONE)
    word = flow.code.select(flow.has_kind(data, NONE), default, data.word)
    flow.require(flow.code.compare("ule", word, 2**62))
    return word


@compiles(itertools.islice)
def _islice(
    flow: Flow, iterable: Symbol, first: Symbol, second: Symbol | None = None, third: Symbol = NONE_VALUE, /
) -> Symbol:
    code = flow.code
    start, stop = (
        (0, _bound(flow, first, 2**62)) if second is None else (_bound(flow, first, 0), _bound(flow, second, 2**62))
    )
    stride, source = _bound(flow, third, 1), start_iterating(flow, iterable)
    flow.require(code.both(code.compare("ne", stride, 0), code.compare("sle", start, stop)))
    count = counter(flow)

    def is_wanted(place: Operand) -> bool | str:
        in_step = stride == 1 or code.compare(
            "eq", code.calculate("srem", code.calculate("sub", place, start), stride), 0
        )
        return code.both(code.compare("sle", start, place), in_step)

    def run(body: Body) -> None:
        end = Label()

        def turn(item: Symbol) -> None:
            place = count()
            flow.when(is_wanted(place), lambda: body(item))
            flow.when(code.compare("eq", code.calculate("add", place, 1), stop), lambda: flow.jump(end))

        flow.walk(lambda: flow.when(code.compare("ne", stop, 0), lambda: for_each(flow, source, turn)), end)
        flow.arrive(end)

    def pull(end: Label) -> Symbol:
        found = Label()

        def turn() -> None:
            place = count()
            flow.when(code.compare("sle", stop, place), lambda: flow.jump(end))
            item = step(flow, source, end)
            flow.when(is_wanted(place), lambda: flow.jump(found, item))

        flow.loop(turn)
        return flow.arrive(found)

    return stepped(flow, pull) if source.step else lazy(flow, run)


@compiles(itertools.count)
def _count(flow: Flow, start: Symbol | None = None, step: Symbol | None = None) -> Symbol:
    upcoming, stride = flow.unique("count"), flow.narrow(flow.data(step or integer(1)), INT)
    flow.variables[upcoming] = flow.narrow(flow.data(start or integer(0)), INT | FLOAT)

    def pull(end: Label) -> Symbol:
        number = flow.variables[upcoming]
        flow.variables[upcoming] = binary(flow, ast.Add, number, stride)
        return number

    return stepped(flow, pull)


@compiles(itertools.repeat)
def _repeat(flow: Flow, object: Symbol, times: Symbol | None = None) -> Symbol:
    count = flow.narrow(flow.data(times or integer(2**62)), INT).word
    return start_iterating(flow, Indexed(lambda: count, lambda _: object))


def _with_memory(flow: Flow, iterable: Symbol, turn: Callable[[Body, Symbol, Hashable], object]) -> Lazy:
    """An iterator that does `turn` for each item of another. Its third argument is a variable, at first ABSENT."""
    source = start_iterating(flow, iterable)

    def run(body: Body) -> None:
        memory = flow.unique("memory")
        flow.variables[memory] = NO_VALUE
        for_each(flow, source, lambda item: turn(body, item, memory))
        flow.variables.pop(memory, None)

    return lazy(flow, run)


@compiles(itertools.pairwise)
def _pairwise(flow: Flow, iterable: Symbol, /) -> Symbol:
    def turn(body: Body, item: Symbol, memory: Hashable) -> None:
        before = flow.data(flow.variables[memory])
        flow.variables[memory] = current = flow.data(item)
        flow.when(flow.has_kind(before, ~ABSENT), lambda: body(Tuple([assume(before, ~ABSENT), current])))

    return _with_memory(flow, iterable, turn)


@compiles(itertools.accumulate)
def _accumulate(flow: Flow, iterable: Symbol, func: Symbol = NONE_VALUE) -> Symbol:
    callee = None if func is NONE_VALUE else as_callee(flow, func)

    def turn(body: Body, item: Symbol, memory: Hashable) -> None:
        before = flow.data(flow.variables[memory])

        def combined() -> Symbol:
            total = assume(before, ~ABSENT)
            return callee.call([total, item], {}) if callee else binary(flow, ast.Add, total, item)

        flow.variables[memory] = total = flow.data(flow.choose(flow.has_kind(before, ABSENT), lambda: item, combined))
        body(total)

    return _with_memory(flow, iterable, turn)


@compiles(itertools.dropwhile)
def _dropwhile(flow: Flow, predicate: Symbol, iterable: Symbol, /) -> Symbol:
    test = as_callee(flow, predicate)

    def turn(body: Body, item: Symbol, memory: Hashable) -> None:
        def try_item() -> None:
            is_dropped = truth(flow, test.call([item], {}))
            flow.variables[memory] = flow.choose(is_dropped, lambda: NO_VALUE, lambda: NONE_VALUE)

        flow.when(flow.has_kind(flow.data(flow.variables[memory]), ABSENT), try_item)
        flow.when(flow.has_kind(flow.data(flow.variables[memory]), NONE), lambda: body(item))

    return _with_memory(flow, iterable, turn)


@compiles(itertools.takewhile)
def _takewhile(flow: Flow, predicate: Symbol, iterable: Symbol, /) -> Symbol:
    test, source = as_callee(flow, predicate), start_iterating(flow, iterable)

    def run(body: Body) -> None:
        end = Label()

        def turn(item: Symbol) -> None:
            flow.when(flow.code.negate(truth(flow, test.call([item], {}))), lambda: flow.jump(end))
            body(item)

        flow.walk(lambda: for_each(flow, source, turn), end)
        flow.arrive(end)

    return lazy(flow, run)


@compiles(itertools.zip_longest)
def _zip_longest(flow: Flow, *iterables: Symbol, fillvalue: Symbol = NONE_VALUE) -> Symbol:
    sources = [start_iterating(flow, each) for each in iterables]

    def pull(end: Label) -> Symbol:
        found = [flow.data(next_or(flow, source, lambda: NO_VALUE)) for source in sources]
        have_ended = reduce(flow.code.both, (flow.has_kind(each, ABSENT) for each in found), flow.code.negate(False))
        flow.when(have_ended, lambda: flow.jump(end))
        return Tuple([filled(each) for each in found])

    def filled(item: Data) -> Symbol:
        return flow.choose(flow.has_kind(item, ABSENT), lambda: fillvalue, lambda: assume(item, ~ABSENT))

    return stepped(flow, pull)


@compiles(itertools.groupby)
def _groupby(flow: Flow, iterable: Symbol, key: Symbol = NONE_VALUE) -> Symbol:
    """As in Python, the groups and the loop over them take turns at one iterator, with one item read ahead."""
    callee, source = None if key is NONE_VALUE else as_callee(flow, key), start_iterating(flow, iterable)
    item, item_key, group_key = (flow.unique(name) for name in ("item ahead", "its key", "group's key"))
    flow.variables.update(dict.fromkeys((item, item_key, group_key), NO_VALUE))

    def read(variable: Hashable) -> Data:
        return flow.data(flow.variables[variable])

    def is_in_group(end: Label) -> bool | str:
        def read_ahead() -> None:
            found = flow.data(step(flow, source, end))
            flow.variables[item_key] = flow.narrow(flow.data(callee.call([found], {}) if callee else found), ~OBJECT)
            flow.variables[item] = found

        def has_its_key() -> Symbol:
            keys = [flow.narrow(read(each), ~ABSENT) for each in (group_key, item_key)]
            flow.require(compare(flow, ast.Eq, keys[0], keys[0]))  # Python takes one NaN for equal to itself.
            return flow.boolean(compare(flow, ast.Eq, *keys))

        flow.when(flow.has_kind(read(item), ABSENT), read_ahead)
        return truth(
            flow, flow.choose(flow.has_kind(read(group_key), ABSENT), lambda: flow.boolean(False), has_its_key)
        )

    def pull_item(end: Label) -> Symbol:
        flow.when(flow.code.negate(is_in_group(end)), lambda: flow.jump(end))
        found, flow.variables[item] = flow.narrow(read(item), ~ABSENT), NO_VALUE
        return found

    def run(body: Body) -> None:
        end = Label()

        def start_group() -> None:
            flow.variables[group_key] = found = flow.narrow(read(item_key), ~ABSENT)
            group = stepped(flow, pull_item)
            body(Tuple([found, group]))
            flow.variables.pop(group.token, None)

        flow.loop(lambda: flow.choose(is_in_group(end), lambda: flow.variables.update({item: NO_VALUE}), start_group))
        flow.arrive(end)

    return lazy(flow, run)
