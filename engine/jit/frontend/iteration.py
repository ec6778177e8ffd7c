"""Loops over anything, and the lists that they build. An iterator is never an object: its code is emitted in line."""

from collections.abc import Callable, Hashable

from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, Label, integer
from engine.jit.emitting.ir import VALUE_BYTES, Operand
from engine.jit.emitting.pruned import Pruned
from engine.jit.emitting.symbols import Body, Data, Fields, Indexed, Lazy, NamedFields, Symbol, Tuple, View
from engine.jit.emitting.types import (
    ANY,
    BYTES,
    INT,
    LIST,
    NONE,
    NUMBERS,
    STR,
    TEXTS,
    TUPLE,
    Type,
    tuple_type,
    union,
)
from engine.jit.emitting.values import Values
from engine.jit.runtime import tagged as tags

_MAX_UNROLLED = 3
_PAST_ANY_END = 2**63 - 1
_MIXED_LISTS = "lists get items of other types after they are made"


def item_type(flow: Flow, source: Type) -> Type:
    """A guess at what iterating or indexing gives."""
    if source.is_only(TEXTS | NONE) and source.kinds != NONE:
        return Type(STR * bool(source.kinds & STR) | INT * bool(source.kinds & BYTES))
    if source.is_only(TUPLE | NONE) or (source.is_only(TUPLE | LIST | NONE) and _MIXED_LISTS not in flow.guesses):
        return source.item or ANY
    return ANY


def note_item(flow: Flow, target: Data, item: Type) -> None:
    """An item is put into a list, which may prove the guess at its items wrong."""
    if target.type.item is not None and item.kinds & ~target.type.item.kinds:
        flow.revise(_MIXED_LISTS)


def load_item(flow: Flow, items: Operand, index: Operand, guess: Type) -> Data:
    place = flow.code.at(flow.code.pointer(items), flow.code.calculate("mul", index, VALUE_BYTES))
    return flow.check(flow.code.load(place), flow.code.load(place, 8), guess)


def as_indexed(flow: Flow, source: Symbol, in_any_order: bool = False) -> Indexed:
    """What iterating over it gives, by position. A list is read as it is at each moment, since a loop may change it."""
    code = flow.code
    if isinstance(source, Indexed):
        return source
    if isinstance(source, Pruned) and (items := source.as_indexed(in_any_order)):
        return items
    if isinstance(source, NamedFields):
        source = source.fields
    if isinstance(source, View):
        guess = tuple_type([ANY, ANY]) if source.part == 2 else ANY
        listed = flow.operate_surely("view", source.table, integer(source.part), gives=Type(LIST))
    else:
        data = flow.data(source)
        guess = item_type(flow, data.type)
        if data.type.kinds == TUPLE:
            return Indexed(lambda: flow.size_of(data), lambda index: load_item(flow, data.word, index, guess))
        listed = data
        if data.type.kinds != LIST:
            listed = flow.operate("as_list", data, flow.literal(in_any_order), gives=Type(LIST))

    def count() -> Operand:
        found = code.load(code.pointer(listed.word), 8)
        if listed is not source:
            flow.require(code.compare("sge", found, 0))  # The dict that this copies has not changed.
        return found

    return Indexed(count, lambda index: load_item(flow, code.load(code.pointer(listed.word)), index, guess))


def lazy(flow: Flow, run: Callable[[Body], object], step: Callable[[Label], Symbol] | None = None) -> Lazy:
    token = flow.unique("unused iterator")
    flow.variables[token] = NO_VALUE
    return Lazy(token, run, step)


def stepped(flow: Flow, pull: Callable[[Label], Symbol], counters: tuple[Hashable, ...] = ()) -> Lazy:
    """An iterator that keeps its place in variables, so that it can go on after a loop has left it."""

    def run(body: Body) -> None:
        end = Label()
        flow.variables[iterator.token] = NO_VALUE
        flow.loop(lambda: body(pull(end)), counters)
        flow.arrive(end)

    iterator = lazy(flow, run, pull)
    return iterator


def step(flow: Flow, source: Lazy, end: Label) -> Symbol:
    """The next item. If there is none, the path jumps to the label."""
    if source.step is None or source.token not in flow.variables:
        flow.give_up("a generator that is read in step with something else")
    return source.step(end)


def next_or(flow: Flow, source: Lazy, default: Callable[[], Symbol]) -> Symbol:
    ended, found = Label(), Label()
    flow.walk(lambda: step(flow, source, ended), found)
    flow.walk(lambda: flow.arrive(ended) and default(), found)
    return flow.arrive(found)


def counter(flow: Flow) -> Callable[[], Operand]:
    """What emits the code that gives 0 the first time that it runs, then 1, and so on."""
    variable = flow.unique("counter")
    flow.variables[variable] = integer(0)

    def count() -> Operand:
        number = flow.data(flow.variables[variable]).word
        flow.variables[variable] = integer(flow.code.calculate("add", number, 1))
        return number

    return count


def start_iterating(flow: Flow, source: Symbol) -> Lazy:
    """`iter(source)`."""
    if isinstance(source, Values):
        source.start()
    if isinstance(source, Lazy):
        return source
    items, position = as_indexed(flow, source), flow.unique("position")
    flow.variables[position] = integer(0)

    def pull(end: Label) -> Symbol:
        def finish() -> None:
            flow.variables[position] = integer(_PAST_ANY_END)
            flow.jump(end)

        index = flow.data(flow.variables[position]).word
        flow.when(flow.code.compare("sge", index, items.count()), finish)
        flow.variables[position] = integer(flow.code.calculate("add", index, 1))
        return items.item(index)

    return stepped(flow, pull, (position,))


def for_each(flow: Flow, source: Symbol, body: Body, in_any_order: bool = False) -> None:
    """Emit a loop. The path goes on where the items have run out."""
    if isinstance(source, Lazy):
        if flow.variables.pop(source.token, None) is None:
            flow.give_up("an iterator that is used twice")
        source.run(body)
    elif isinstance(source, Tuple) and (
        len(source.items) <= _MAX_UNROLLED or not all(isinstance(item, Data) for item in source.items)
    ):
        for item in source.items:
            body(item)
    else:
        items = as_indexed(flow, source, in_any_order)
        position, end = flow.unique("position"), Label()

        def turn() -> None:
            index = flow.data(flow.variables[position]).word
            flow.when(flow.code.compare("sge", index, items.count()), lambda: flow.jump(end))
            flow.variables[position] = integer(flow.code.calculate("add", index, 1))
            body(items.item(index))

        flow.variables[position] = integer(0)
        flow.loop(turn, counters=(position,))
        flow.arrive(end)
        flow.variables.pop(position, None)


def new_list(flow: Flow, items: list[Data]) -> Data:
    made = flow.tuple_on_stack(items)
    return flow.operate_surely("copy_as", made, integer(tags.LIST), gives=Type(LIST, made.type.item))


def build_list(flow: Flow, fill: Callable[[Body], object]) -> Data:
    """A new list of the items that `fill` passes to its argument."""
    made = new_list(flow, [])
    seen: list[Type] = []

    def append(item: Symbol) -> None:
        data = flow.data(item)
        seen[:] = [union(seen[0], data.type) if seen else data.type]
        flow.operate_surely("append", made, data, gives=NONE_VALUE.type)

    fill(append)
    return Data(Type(LIST, seen[0] if seen else None), 0, made.word)


def collect(flow: Flow, source: Symbol, in_any_order: bool = False) -> Data:
    """`list(source)`."""
    if isinstance(source, Values):
        return source.as_list()
    if isinstance(source, Data) and source.type.is_only(LIST | TUPLE):
        return flow.operate_surely("copy_as", source, integer(tags.LIST), gives=Type(LIST, source.type.item))
    if isinstance(source, Data):
        listed = flow.operate("as_list", source, flow.literal(in_any_order), gives=Type(LIST))
        return flow.operate_surely(
            "copy_as", listed, integer(tags.LIST), gives=Type(LIST, item_type(flow, source.type))
        )
    return build_list(flow, lambda append: for_each(flow, source, append, in_any_order))


def readable(flow: Flow, symbol: Symbol) -> Data:
    """The symbol as a value for one operation, which reads it but neither keeps nor changes it."""
    if isinstance(symbol, Fields):
        return collect(flow, symbol)
    if isinstance(symbol, Tuple):
        return flow.tuple_on_stack([readable(flow, item) for item in symbol.items])
    return flow.data(symbol)


def as_sequence(flow: Flow, source: Symbol) -> Data:
    """Like `readable`, for an operation that takes any iterable and reads all of it first."""
    return collect(flow, source) if isinstance(source, Lazy | Indexed | View) else flow.data(source)


def unpack(flow: Flow, source: Symbol, count: int, star: int | None = None) -> list[Symbol]:
    """The values for `count` targets, of which the one at `star` takes a list of the rest."""
    code = flow.code
    if isinstance(source, NamedFields):
        source = source.fields
    if isinstance(source, Tuple) and star is None:
        flow.fail_unless(len(source.items) == count, ValueError)
        return source.items
    if isinstance(source, Lazy):
        source = collect(flow, source) if star is not None else _take(flow, source, count + 1)
    items = as_indexed(flow, source)
    size = items.count()
    if star is None:
        flow.fail_unless(code.compare("eq", size, count), ValueError)
        if isinstance(source, Data) and source.type.kinds == TUPLE and len(source.type.fields or ()) == count:
            return [load_item(flow, source.word, i, guess) for i, guess in enumerate(source.type.fields or ())]
        return [items.item(index) for index in range(count)]
    flow.fail_unless(code.compare("sle", count - 1, size), ValueError)
    rest_size = code.calculate("sub", size, count - 1)
    rest = Indexed(lambda: rest_size, lambda index: items.item(code.calculate("add", index, star)))
    after = [items.item(code.calculate("add", rest_size, index)) for index in range(star, count - 1)]
    return [*(items.item(index) for index in range(star)), collect(flow, rest), *after]


def _take(flow: Flow, source: Lazy, most: int) -> Data:
    """A list of the first items. The iterator is not asked for more, since it might raise."""

    def fill(append: Body) -> None:
        taken, end = flow.unique("taken"), Label()

        def take(item: Symbol) -> None:
            append(item)
            number = flow.code.calculate("add", flow.data(flow.variables[taken]).word, 1)
            flow.variables[taken] = integer(number)
            flow.when(flow.code.compare("eq", number, most), lambda: flow.jump(end))

        flow.variables[taken] = integer(0)
        flow.walk(lambda: for_each(flow, source, take), end)
        flow.arrive(end)

    return build_list(flow, fill)


def is_immutable(symbol: Symbol) -> bool:
    if isinstance(symbol, Tuple):
        return all(map(is_immutable, symbol.items))
    return isinstance(symbol, Data) and symbol.type.is_only(NONE | NUMBERS | TEXTS)
