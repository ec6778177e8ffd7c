"""Control flow: branches, joins, loops, exceptions, and the way out to the interpreter.

The compiler walks one path at a time, with a symbol for each variable. Where paths meet, their symbols are merged. A
loop's start is emitted before its body is seen, so which variables it carries, and as what, is a guess. When the body
proves a guess wrong, the guess is revised and the whole function is translated again.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from itertools import count
from typing import Any, NamedTuple, NoReturn, TypeAlias

from engine.jit.emitting.ir import VALUE_BYTES, Code, Condition, Operand
from engine.jit.emitting.pruned import Pruned, only_pruned
from engine.jit.emitting.stand_ins import StandIn
from engine.jit.emitting.symbols import Data, Fields, Known, NamedFields, Symbol, Tuple
from engine.jit.emitting.types import (
    ABSENT,
    ANY,
    ANY_KIND,
    BOOL,
    DICT,
    FAILED,
    FLOAT,
    INT,
    LIST,
    NONE,
    OBJECT,
    TEXTS,
    Type,
    kind_of,
    tuple_type,
    union,
)
from engine.jit.program import Constant, Site
from engine.jit.runtime import tagged as tags
from engine.jit.runtime.machine import FIRST_SITE

# A record that loops longer goes to the interpreter, where it can be timed out and cancelled.
_MAX_TURNS = 1 << 20
_MAX_INSTRUCTIONS = 20_000
_UNUSUAL = "an error or an unusual value"
_FAILURE = Type(ANY_KIND | ABSENT | FAILED)

KEEPS_STATE = "the guess that a record changes what outlasts it"
NO_VALUE = Data(Type(ABSENT), 0, 0)
NONE_VALUE = Data(Type(NONE), 0, 0, lambda: None)


class _Held(NamedTuple):
    cls: type[StandIn]
    type: Type


Shape: TypeAlias = "Type | list[Shape] | _Held | None"
"""How a symbol is held where paths meet: as data, as the items of a tuple, as a stand-in, or not at all."""


class PathEnds(Exception):
    """The path that is being walked has jumped elsewhere."""


class TooLarge(Exception):
    """The mapper, with its helpers inlined, would take too long to compile."""


class _Edge(NamedTuple):
    block: int
    variables: dict[Hashable, Symbol]


class Label:
    """A place that paths jump to. Its code is emitted once they all have."""

    _serials = count()

    def __init__(self) -> None:
        self.serial = next(self._serials)
        self.edges: list[_Edge] = []


_CARRIED = "the value that a jump carries"


def integer(word: Operand) -> Data:
    return Data(Type(INT), 0, word, (lambda: word) if isinstance(word, int) else None)


class Flow:
    """One pass over the mapper."""

    def __init__(self, guesses: dict[Hashable, Any]) -> None:
        self.code = Code()
        self.variables: dict[Hashable, Symbol] = {}
        self.guesses = guesses
        self.is_stale = False
        """A guess has been revised, so this pass's code is of no use."""
        self.handler: Label | None = None
        """Where an exception goes, if the user's code might catch it."""
        self.floor = -1
        """A jump to a label that is older than this would leave a generator that has to be closed."""
        self.place: tuple[str, Any] = ("", None)
        """The file and the syntax node that are being compiled."""
        self.open_calls: tuple[Any, ...] = ()
        """The definitions of the functions that are being inlined."""
        self.takes_result: Any = None
        """What takes the pairs of the mapper that is about to be inlined."""
        self.constants: dict[Hashable, tuple[int, Constant]] = {}
        self.sites: dict[Site, int] = {}
        self._exits: dict[int, int] = {}
        self._names: Counter[Hashable] = Counter()
        self._turns_left = self.code.stack_slot(1)
        self.code.store(_MAX_TURNS, self._turns_left)

    def unique(self, name: str) -> Hashable:
        """A key for a guess or a hidden variable, which is the same in each pass."""
        key = (self.place[1], name)
        self._names[key] += 1
        return (key, self._names[key])

    def allow_turns(self, more: Operand) -> None:
        """Let the record's loops go round so many more times."""
        self.code.store(self.code.calculate("add", self.code.load(self._turns_left), more), self._turns_left)

    def revise(self, key: Hashable, guess: object = True) -> None:
        if key not in self.guesses or self.guesses[key] != guess:
            self.guesses[key], self.is_stale = guess, True

    # The way out.

    def _site(self, reason: str, is_certain: bool) -> int:
        site = Site(self.place[0], getattr(self.place[1], "lineno", 0), reason, is_certain)
        return self.sites.setdefault(site, FIRST_SITE + len(self.sites))

    def _exit(self, outcome: int) -> int:
        if outcome not in self._exits:
            current = self.code.block
            self._exits[outcome] = self.code.block = self.code.new_block()
            self.code.do(f"ret i32 {outcome}")
            self.code.block = current
        return self._exits[outcome]

    def leave(self, outcome: int) -> NoReturn:
        self.code.go_to(self._exit(outcome))
        raise PathEnds

    def give_up(self, construct: str) -> NoReturn:
        """Hand each record that gets here to the interpreter."""
        self.leave(self._site(construct, True))

    def give_up_on_error(self) -> NoReturn:
        self.leave(self._site(_UNUSUAL, False))

    def require(self, condition: Condition, outcome: int | None = None) -> None:
        """Hand the record to the interpreter unless the condition holds."""
        if condition is False:
            self.give_up("a value of a type that is not compiled here")
        if condition is not True:
            onward = self.code.new_block()
            way_out = self._exit(self._site(_UNUSUAL, False) if outcome is None else outcome)
            self.code.branch(str(self.code.negate(condition)), way_out, onward, is_rare=True)
            self.code.block = onward

    def fail_unless(self, condition: Condition, failure: type[Exception] | Data) -> None:
        """Raise an exception of that class, or the one that an operation gave, unless the condition holds."""
        if self.handler is None:
            self.require(condition)
            return
        handler = self.handler

        def fail() -> None:
            word = failure.word if isinstance(failure, Data) else self.literal_object(failure).word
            self.jump(handler, Data(_FAILURE, failure.head if isinstance(failure, Data) else tags.FAILED, word))

        self.when(self.code.negate(condition), fail, is_rare=True)

    def fail(self, failure: type[Exception] | Data) -> NoReturn:
        if self.handler is None:
            self.give_up_on_error()
        self.fail_unless(False, failure)
        raise PathEnds

    @contextmanager
    def handled_by(self, handler: Label | None) -> Iterator[None]:
        outer = self.handler, self.floor, self.place, self.open_calls
        self.handler = handler
        try:
            yield
        finally:
            self.handler, self.floor, self.place, self.open_calls = outer

    # Branches and joins.

    def jump(self, label: Label, value: Symbol = NONE_VALUE) -> NoReturn:
        if label.serial < self.floor:
            self.give_up("leaving a generator inside its `try`")
        label.edges.append(_Edge(self.code.block, {**self.variables, _CARRIED: value}))
        raise PathEnds

    def walk(self, path: Callable[[], Any], label: Label) -> None:
        """Emit a path, and jump to the label with its result if it gets to its end."""
        if self.code.size > _MAX_INSTRUCTIONS:
            raise TooLarge
        with suppress(PathEnds):
            self.jump(label, path() or NONE_VALUE)

    def choose(
        self, condition: Condition, yes: Callable[[], Any], no: Callable[[], Any], is_rare: bool = False
    ) -> Symbol:
        """Emit both paths, and go on with the result of whichever is taken."""
        if isinstance(condition, bool):
            return (yes() if condition else no()) or NONE_VALUE
        end, variables, place = Label(), self.variables, self.place
        blocks = self.code.new_block(), self.code.new_block()
        self.code.branch(condition, *blocks, is_rare)
        for block, path in zip(blocks, (yes, no), strict=True):
            self.code.block, self.variables, self.place = block, dict(variables), place
            self.walk(path, end)
        self.place = place
        return self.arrive(end)

    def when(self, condition: Condition, path: Callable[[], Any], is_rare: bool = False) -> None:
        self.choose(condition, lambda: path() and None, lambda: None, is_rare)

    def arrive(self, label: Label) -> Symbol:
        """Go on at the label, and return what the jumps to it carried."""
        if not label.edges:
            raise PathEnds
        self.code.block, self.variables = label.edges[0]
        if len(label.edges) > 1:
            self._merge(label.edges)
        if _CARRIED not in self.variables:
            self.give_up("a choice between functions or iterators")
        return self.variables.pop(_CARRIED)

    def _merge(self, edges: list[_Edge]) -> None:
        merged: dict[Hashable, Symbol] = {}
        shapes: dict[Hashable, Shape] = {}
        pruned: dict[Hashable, Pruned] = {}
        for name, first in edges[0].variables.items():
            symbols = [edge.variables[name] for edge in edges if name in edge.variables]
            if len(symbols) < len(edges):
                continue
            if all(symbol is first for symbol in symbols):
                merged[name] = first
                continue
            if found := only_pruned(symbols):
                pruned[name] = found
                for edge, symbol in zip(edges, symbols, strict=True):
                    edge.variables[name] = symbol.bare if isinstance(symbol, Pruned) else symbol
            shape = self._shape_of(first)
            for symbol in symbols[1:]:
                shape = _join(shape, self._shape_of(symbol))
            if shape is not None:
                shapes[name] = shape
        join = self.code.new_block()
        rows = []
        for edge in edges:
            self.code.block = edge.block
            rows.append((self._flatten_all(shapes, edge.variables), self.code.block))
            self.code.go_to(join)
        operands = []
        for column in zip(*(row for row, _ in rows), strict=True):
            operands.append(column[0] if len(set(column)) == 1 else self.code.register())
            if len(set(column)) > 1:
                self.code.put_phi(join, str(operands[-1]), [(o, b) for o, (_, b) in zip(column, rows, strict=True)])
        each = iter(operands)
        self.code.block = join
        self.variables = merged | {name: _rebuild(shape, each) for name, shape in shapes.items()}
        self.variables |= {name: found.around(self.data(self.variables[name])) for name, found in pruned.items()}

    def _shape_of(self, symbol: Symbol) -> Shape:
        if isinstance(symbol, Tuple):
            items = [self._shape_of(item) for item in symbol.items]
            return None if None in items else items
        if isinstance(symbol, Fields):
            self.revise(symbol.site)
        if isinstance(symbol, StandIn):
            return _Held(type(symbol), symbol.held.type)
        if isinstance(symbol, NamedFields):
            return Type(OBJECT)
        return symbol.type if isinstance(symbol, Data) else None

    def _flatten_all(self, shapes: dict[Hashable, Shape], variables: dict[Hashable, Symbol]) -> list[Operand]:
        return [operand for name, shape in shapes.items() for operand in self._flatten(shape, variables[name])]

    def _flatten(self, shape: Shape, symbol: Symbol) -> list[Operand]:
        if isinstance(shape, list) and isinstance(symbol, Tuple):
            return [operand for pair in zip(shape, symbol.items, strict=True) for operand in self._flatten(*pair)]
        data = symbol.held if isinstance(shape, _Held) and isinstance(symbol, StandIn) else self.data(symbol)
        return [data.head, data.word]

    def loop(self, body: Callable[[], Any], counters: tuple[Hashable, ...] = ()) -> None:
        """Emit `body` over and over, until it jumps out. `counters` are variables that it is sure to change."""
        key, place = self.unique("loop"), self.place
        guessed: dict[Hashable, Shape] = self.guesses.setdefault(key, dict.fromkeys(counters, Type(INT)))
        shapes: dict[Hashable, Shape] = {}
        for name in [name for name in guessed if name in self.variables]:
            if guessed[name] is not None:
                guessed[name] = _join(guessed[name], self._shape_of(self.variables[name]))
            if guessed[name] is None:
                del self.variables[name]
            else:
                shapes[name] = guessed[name]
        sources = [(self._flatten_all(shapes, self.variables), self.code.block)]
        start, again = self.code.new_block(), Label()
        self.code.go_to(start)
        registers = [self.code.register() for _ in sources[0][0]]
        each = iter(registers)
        at_start = self.variables | {name: _rebuild(shape, each) for name, shape in shapes.items()}
        self.code.block, self.variables = start, dict(at_start)
        self.walk(lambda: body() and None, again)
        self.place = place
        with suppress(PathEnds):
            self.arrive(again)
            self._revise_loop(key, at_start, shapes)
            turns = self.code.calculate("sub", self.code.load(self._turns_left), 1)
            self.code.store(turns, self._turns_left)
            self.require(self.code.compare("ne", turns, 0))
            sources.append((self._flatten_all(shapes, self.variables), self.code.block))
            self.code.go_to(start)
        for column, register in enumerate(registers):
            self.code.put_phi(start, register, [(operands[column], block) for operands, block in sources])

    def _revise_loop(self, key: Hashable, at_start: dict[Hashable, Symbol], shapes: dict[Hashable, Shape]) -> None:
        wider: dict[Hashable, Shape] = {}
        for name, before in at_start.items():
            after = self.variables.get(name)
            if after is not before:
                shape = None if after is None else _join(self._shape_of(before), self._shape_of(after))
                if name not in shapes or shape != shapes[name]:
                    wider[name] = shape
        if wider:
            self.revise(key, self.guesses[key] | wider)
            raise PathEnds

    # Values.

    def _constant(self, key: Hashable, constant: Constant) -> int:
        return self.constants.setdefault(key, (len(self.constants), constant))[0]

    def _load_constant(self, constant: Constant, type: Type, head: int | None, known: Callable[[], Any] | None) -> Data:
        offset = self._constant((id(constant.literal), *constant[1:]), constant) * VALUE_BYTES
        loaded = self.code.load("%constants", offset) if head is None else head
        return Data(type, loaded, self.code.load("%constants", offset + 8), known)

    def literal(self, value: Any) -> Data:
        kind = kind_of(value)
        if kind & (NONE | BOOL | INT):
            return Data(Type(kind), 0, int(value or 0), lambda: value)
        if kind == FLOAT:
            from struct import pack

            return Data(Type(kind), 0, int.from_bytes(pack("<d", value), "little", signed=True), lambda: value)
        head = None
        if kind & TEXTS:
            size = len(value if isinstance(value, bytes) else value.encode(errors="surrogatepass"))
            head = kind.bit_length() - 1 | tags.NARROW * (size == len(value)) | size << 32
        return self._load_constant(Constant(value, None, False), Type(kind), head, lambda: value)

    def literal_object(self, value: object) -> Data:
        """An OBJECT that refers to the value itself, whatever its type."""
        return self._load_constant(Constant(value, None, True), Type(OBJECT), tags.OBJECT, lambda: value)

    def bound(self, binding: int, type: Type, pin: Callable[[], Any] | None) -> Data:
        """What a name of the user's stands for. It is loaded, so the code serves any other value of its type."""
        return self._load_constant(Constant(None, binding, type.kinds == OBJECT), type, None, pin)

    def boolean(self, condition: Condition) -> Data:
        return Data(Type(BOOL), 0, self.code.as_number(condition))

    def size_of(self, data: Data) -> Operand:
        return data.head >> 32 if isinstance(data.head, int) else self.code.calculate("lshr", data.head, 32)

    def has_kind(self, data: Data, kinds: int) -> Condition:
        if data.type.is_only(kinds) or not data.type.kinds & kinds:
            return data.type.is_only(kinds)
        tag, kinds = self.code.calculate("and", data.head, 255), kinds & data.type.kinds
        if kinds.bit_count() == 1:
            return self.code.compare("eq", tag, kinds.bit_length() - 1)
        return self.code.get(f"trunc i64 {self.code.calculate('lshr', kinds, tag)} to i1")

    def narrow(self, data: Data, kinds: int) -> Data:
        """The value, if it has one of those kinds. Otherwise the record goes to the interpreter."""
        self.require(self.has_kind(data, kinds))
        return assume(data, kinds)

    def check(self, head: Operand, word: Operand, guess: Type, outcome: int | None = None) -> Data:
        """A value from outside the generated code, if it has the guessed type."""
        self.require(self.has_kind(Data(_FAILURE, head, word), guess.kinds), outcome)
        return Data(guess, head, word)

    def operate(self, name: str, *arguments: Data, gives: Type = ANY) -> Data:
        """Call the runtime's operation of that name. Its failure raises, and an unexpected result gives up."""
        a, b, *third = (*arguments, NO_VALUE, NO_VALUE)[: max(2, len(arguments))]
        for passed in third:
            self.code.store(passed.head, "%frame")
            self.code.store(passed.word, "%frame", 8)
        operation = self._constant(name, Constant(None, None, False, name))
        result = Data(_FAILURE, *self.code.call(operation, [a.head, a.word, b.head, b.word]))
        self.fail_unless(self.has_kind(result, gives.kinds), result)
        return Data(gives, result.head, result.word)

    def operate_surely(self, name: str, *arguments: Data, gives: Type = ANY) -> Data:
        """Like `operate`, where a failure is not the user's exception, or is not raised at the same moment."""
        with self.handled_by(None):
            return self.operate(name, *arguments, gives=gives)

    def data(self, symbol: Symbol) -> Data:
        """The symbol as a value that may be kept."""
        if isinstance(symbol, Data):
            return symbol
        if isinstance(symbol, Tuple):
            made = self.tuple_on_stack([self.data(item) for item in symbol.items])
            return self.operate_surely("copy_as", made, integer(tags.TUPLE), gives=made.type)
        if isinstance(symbol, StandIn):
            return symbol.as_data(self)
        if isinstance(symbol, NamedFields):
            return symbol.build()
        if isinstance(symbol, Known):
            if not isinstance(symbol.live, type | Enum):  # An operation on it may run its methods.
                self.revise(KEEPS_STATE)
            return self.bound(symbol.binding, Type(OBJECT), symbol.known)
        if isinstance(symbol, Fields):
            self.revise(symbol.site)
            return Data(Type(LIST, symbol.type), 0, 0)  # This pass is stale, and only goes on to revise more guesses.
        self.give_up("a function or an iterator as a value")

    def tuple_on_stack(self, items: list[Data]) -> Data:
        """A tuple that lasts only for the next operation."""
        slot = self.code.stack_slot(2 * len(items))
        for index, item in enumerate(items):
            self.code.store(item.head, slot, index * VALUE_BYTES)
            self.code.store(item.word, slot, index * VALUE_BYTES + 8)
        address = self.code.get(f"ptrtoint ptr {slot} to i64")
        return Data(tuple_type([item.type for item in items]), tags.TUPLE | len(items) << 32, address)


def assume(data: Data, kinds: int) -> Data:
    """The value, on a path where it is known to have one of those kinds."""
    if isinstance(data, Pruned) and data.type.kinds & kinds != DICT:  # The head of a plain DICT says nothing more.
        return data.around(assume(data.bare, kinds))
    return Data(data.type._replace(kinds=data.type.kinds & kinds), data.head, data.word, data.constant)


def _as_type(shape: Shape) -> Type:
    assert shape is not None
    if isinstance(shape, _Held):
        return Type(OBJECT | NONE)
    return tuple_type([_as_type(item) for item in shape]) if isinstance(shape, list) else shape


def _join(a: Shape, b: Shape) -> Shape:
    if a is None or b is None:
        return None
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return [_join(x, y) for x, y in zip(a, b, strict=True)]
    for held, other in (a, b), (b, a):
        if isinstance(held, _Held) and isinstance(other, _Held) and held.cls is other.cls:
            return _Held(held.cls, union(held.type, other.type))
        if isinstance(held, _Held) and isinstance(other, Type) and other.kinds == NONE:
            return _Held(held.cls, held.type.or_none())
    return union(_as_type(a), _as_type(b))


def _rebuild(shape: Shape, operands: Iterator[Operand]) -> Symbol:
    if isinstance(shape, list):
        return Tuple([_rebuild(item, operands) for item in shape])
    if isinstance(shape, _Held):
        return shape.cls(Data(shape.type, next(operands), next(operands)))
    return Data(_as_type(shape), next(operands), next(operands))
