"""Operators. Those on numbers are emitted in line, and the rest call the runtime."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from engine.jit.emitting.flow import NONE_VALUE, Flow, assume, integer
from engine.jit.emitting.ir import Condition, Operand
from engine.jit.emitting.pruned import Pruned
from engine.jit.emitting.stand_ins import StandIn
from engine.jit.emitting.symbols import (
    UNKNOWN,
    Callee,
    Data,
    Fields,
    Indexed,
    Known,
    Lazy,
    NamedFields,
    Symbol,
    Tuple,
    View,
)
from engine.jit.emitting.types import (
    ANY,
    BOOL,
    CHANGEABLE,
    DICT,
    FLOAT,
    INT,
    INTS,
    LIST,
    NONE,
    NUMBERS,
    OBJECT,
    SET,
    SIZED,
    STR,
    TEXTS,
    TIMES,
    TUPLE,
    Type,
    union,
)
from engine.jit.frontend.iteration import as_indexed, as_sequence, item_type, load_item, note_item, readable
from engine.jit.frontend.state import changeable

_LARGEST_EXACT = 2**53
_PYTHON_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_CHECKED = {ast.Add: "sadd", ast.Sub: "ssub", ast.Mult: "smul"}
_OF_TABLES: dict[type, str] = {ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.Sub: "sub"}
_BITWISE = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_OF_FLOATS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
# In the order of Py_LT to Py_GE, with LLVM's predicates for integers and for floats.
_COMPARISONS: dict[type, tuple[str, str]] = {
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
}


def call_python(
    flow: Flow, target: object, arguments: list[Symbol], named: dict[str, Symbol] | None = None, gives: Type = ANY
) -> Data:
    """Have Python call a pure function, or the method of the first argument if `target` is a name."""
    passed = readable(flow, Tuple([*arguments, *(named or {}).values()]))
    names = flow.literal_object(tuple(named) if named else None)
    return flow.operate("call", flow.literal_object(target), passed, names, gives=gives)


def real(flow: Flow, double: str) -> Data:
    return Data(Type(FLOAT), 0, flow.code.as_bits(double))


def as_double(flow: Flow, number: Data) -> str:
    code = flow.code
    if number.type.kinds == FLOAT:
        return code.as_double(number.word)
    converted = code.as_bits(code.get(f"sitofp i64 {number.word} to double"))
    return code.as_double(code.select(flow.has_kind(number, FLOAT), number.word, converted))


def _require_exact(flow: Flow, number: Data) -> None:
    """An integer that a double cannot hold is left to Python, which compares and divides it exactly."""
    if number.type.kinds & INT:
        word = flow.code.select(flow.has_kind(number, INT), number.word, 0)
        shifted = flow.code.calculate("add", word, _LARGEST_EXACT)
        flow.require(flow.code.compare("ule", shifted, 2 * _LARGEST_EXACT))


def truth(flow: Flow, symbol: Symbol) -> Condition:
    code = flow.code
    if isinstance(symbol, Tuple):
        return bool(symbol.items)
    if isinstance(symbol, Pruned):
        return symbol.truth()
    if isinstance(symbol, StandIn):
        return code.negate(flow.has_kind(symbol.held, NONE))
    if isinstance(symbol, Indexed | View):
        return code.compare("ne", as_indexed(flow, symbol).count(), 0)
    if isinstance(symbol, Lazy) or (isinstance(symbol, Callee) and not isinstance(symbol, Known)):
        return True
    data = flow.data(symbol)
    if data.type.is_only(NONE | INTS):
        return code.compare("ne", data.word, 0)
    if data.type.is_only(NONE | SIZED):
        return code.compare("ne", flow.size_of(data), 0)
    if data.type.is_only(NONE | FLOAT):
        return code.get(f"fcmp une double {code.as_double(data.word)}, 0.0")
    return code.compare("ne", flow.operate("truth", data, gives=Type(BOOL)).word, 0)


def _by_kind(
    flow: Flow,
    a: Data,
    b: Data,
    of_ints: Callable[[Data, Data], Symbol],
    of_floats: Callable[[Data, Data], Symbol],
    otherwise: Callable[[], Symbol],
) -> Symbol:
    """Choose among three ways by the kinds of two values. Only those that their types allow are emitted."""

    def both(kinds: int) -> Condition:
        if not (a.type.kinds & kinds and b.type.kinds & kinds):
            return False
        return flow.code.both(flow.has_kind(a, kinds), flow.has_kind(b, kinds))

    def not_ints() -> Symbol:
        are_numbers = bool((a.type.kinds | b.type.kinds) & FLOAT) and both(NUMBERS)
        return flow.choose(are_numbers, lambda: of_floats(assume(a, NUMBERS), assume(b, NUMBERS)), otherwise)

    return flow.choose(both(INTS), lambda: of_ints(assume(a, INTS), assume(b, INTS)), not_ints)


def binary(flow: Flow, op: type, left: Symbol, right: Symbol, in_place: bool = False) -> Symbol:
    if op is ast.Add and isinstance(left, Tuple) and isinstance(right, Tuple):
        return Tuple(left.items + right.items)
    a = flow.data(left) if in_place or not isinstance(left, Fields) else readable(flow, left)
    b = as_sequence(flow, right) if isinstance(right, Fields) or (in_place and a.type.kinds == LIST) else None
    b = b or flow.data(right)

    def otherwise() -> Symbol:
        if union(a.type, b.type).is_only(NONE | NUMBERS):
            flow.fail(TypeError)
        if in_place and a.type.kinds & (CHANGEABLE | OBJECT) and b.type.kinds & (CHANGEABLE | SIZED | OBJECT):
            changeable(flow, a)
        tables = DICT if op is ast.Add else DICT | SET if op in _OF_TABLES else 0
        are_tables = bool(a.type.kinds & (tables | OBJECT) and b.type.kinds & (tables | OBJECT)) and flow.code.negate(
            flow.code.both(*(flow.code.negate(flow.has_kind(side, tables)) for side in (a, b)))
        )
        return flow.choose(
            are_tables, lambda: _of_tables(flow, op, a, b, in_place), lambda: _of_others(flow, op, a, b, in_place)
        )

    if op is ast.Pow:
        gives = Type(INT) if a.type.is_only(INTS) and b.type.is_only(INTS) and isinstance(b.word, int) else ANY
        return flow.operate("power", a, b, gives=Type(FLOAT) if FLOAT in (a.type.kinds, b.type.kinds) else gives)
    return _by_kind(
        flow, a, b, lambda x, y: _of_ints(flow, op, x, y), lambda x, y: _of_floats(flow, op, x, y), otherwise
    )


def _of_tables(flow: Flow, op: type, a: Data, b: Data, in_place: bool) -> Symbol:
    if op is ast.Add:
        return flow.operate_surely("add_counters", a, b, flow.literal(in_place), gives=Type(DICT | OBJECT))
    name = f"i{_OF_TABLES[op].rstrip('_')}" if in_place else _OF_TABLES[op]
    return flow.operate_surely("combine", a, b, flow.literal_object(name), gives=Type(DICT | SET | OBJECT))


def _of_others(flow: Flow, op: type, a: Data, b: Data, in_place: bool) -> Symbol:
    if op is ast.BitOr and a.live_class is b.live_class is re.RegexFlag:  # A pattern's flags have to be constant.
        flags = flow.literal(a.known() | b.known())
        flags.live_class = re.RegexFlag
        return flags
    if in_place and op is not ast.Add:
        a = flow.narrow(a, ~(CHANGEABLE | OBJECT))
    if op in (ast.Add, ast.Sub) and a.type.kinds & TIMES and a.type.is_only(TIMES | NONE | OBJECT * (not in_place)):
        return call_python(flow, operator.add if op is ast.Add else operator.sub, [a, b], gives=Type(TIMES | OBJECT))
    if op is ast.Add:
        if in_place and a.type.kinds & LIST:
            note_item(flow, a, item_type(flow, b.type))
        kinds = a.type.kinds & (b.type.kinds | LIST * in_place) & (SIZED | LIST)
        is_known = kinds and not a.type.kinds & b.type.kinds & (OBJECT | NUMBERS) and not a.type.kinds & OBJECT
        gives = Type(kinds, union(a.type, b.type).item) if is_known else ANY
        return flow.operate("concatenate", a, b, flow.literal(in_place), gives=gives)
    if op is ast.Mult:
        repeated = [side.type for side in (a, b) if side.type.is_only(SIZED | LIST)]
        return flow.operate("multiply", a, b, gives=repeated[0]._replace(fields=None) if repeated else ANY)
    gives = Type(a.type.kinds) if op is ast.Mod and a.type.is_only(TEXTS) else ANY
    return call_python(flow, _PYTHON_OPERATORS[op], [a, b], gives=gives)


def _of_ints(flow: Flow, op: type, a: Data, b: Data) -> Symbol:
    code = flow.code
    if op in _CHECKED:
        result = code.get(f"call {{i64, i1}} @llvm.{_CHECKED[op]}.with.overflow.i64(i64 {a.word}, i64 {b.word})")
        flow.require(code.negate(code.get(f"extractvalue {{i64, i1}} {result}, 1")))
        return integer(code.get(f"extractvalue {{i64, i1}} {result}, 0"))
    if op in _BITWISE:
        of_bools = code.both(flow.has_kind(a, BOOL), flow.has_kind(b, BOOL))
        word = code.calculate(_BITWISE[op], a.word, b.word)
        return flow.choose(of_bools, lambda: Data(Type(BOOL), 0, word), lambda: integer(word))
    if op is ast.Div:
        _require_exact(flow, a)
        _require_exact(flow, b)
        return _of_floats(flow, op, a, b)
    if op in (ast.LShift, ast.RShift):
        flow.require(code.compare("ult", b.word, 63))
        word = code.calculate("shl" if op is ast.LShift else "ashr", a.word, b.word)
        if op is ast.LShift:
            flow.require(code.compare("eq", code.calculate("ashr", word, b.word), a.word))
        return integer(word)
    if op is ast.MatMult:
        flow.fail(TypeError)
    flow.fail_unless(code.compare("ne", b.word, 0), ZeroDivisionError)
    flow.require(code.compare("ne", a.word, -(2**63)))  # The processor traps on the least integer divided by -1.
    remainder = code.calculate("srem", a.word, b.word)
    # The processor rounds towards zero, and Python rounds down.
    signs_differ = code.compare("slt", code.calculate("xor", remainder, b.word), 0)
    rounded_up = code.both(code.compare("ne", remainder, 0), signs_differ)
    if op is ast.Mod:
        return integer(code.calculate("add", remainder, code.select(rounded_up, b.word, 0)))
    return integer(code.calculate("sub", code.calculate("sdiv", a.word, b.word), code.as_number(rounded_up)))


def _of_floats(flow: Flow, op: type, a: Data, b: Data) -> Symbol:
    x, y = as_double(flow, a), as_double(flow, b)
    if op in (ast.FloorDiv, ast.Mod):
        wants_remainder = flow.literal(op is ast.Mod)
        return flow.operate("divide_floats", real(flow, x), real(flow, y), wants_remainder, gives=Type(FLOAT))
    if op not in _OF_FLOATS:
        flow.fail(TypeError)
    if op is ast.Div:
        flow.fail_unless(flow.code.get(f"fcmp une double {y}, 0.0"), ZeroDivisionError)
    return real(flow, flow.code.get(f"{_OF_FLOATS[op]} double {x}, {y}"))


def unary(flow: Flow, op: type, operand: Symbol) -> Symbol:
    data = flow.data(operand)

    def of_int(number: Data, _: Data) -> Symbol:
        if op is ast.Invert:  # From Python 3.12 on, it warns on a bool.
            return integer(flow.code.calculate("xor", flow.narrow(number, INT).word, -1))
        return _of_ints(flow, ast.Sub if op is ast.USub else ast.Add, integer(0), number)

    def of_float(number: Data, _: Data) -> Symbol:
        if op is ast.Invert:
            flow.fail(TypeError)
        return Data(Type(FLOAT), 0, flow.code.calculate("xor", number.word, -(2**63) if op is ast.USub else 0))

    return _by_kind(flow, data, data, of_int, of_float, lambda: call_python(flow, _PYTHON_OPERATORS[op], [data]))


def compare(flow: Flow, op: type, left: Symbol, right: Symbol) -> Condition:
    code = flow.code
    if op in (ast.Is, ast.IsNot, ast.In, ast.NotIn):
        found = _is(flow, left, right) if op in (ast.Is, ast.IsNot) else _contains(flow, right, left)
        return found if op in (ast.Is, ast.In) else code.negate(found)
    a, b = readable(flow, left), readable(flow, right)
    of_ints, of_floats = _COMPARISONS[op]

    def floats(x: Data, y: Data) -> Symbol:
        _require_exact(flow, x)
        _require_exact(flow, y)
        return flow.boolean(code.get(f"fcmp {of_floats} double {as_double(flow, x)}, {as_double(flow, y)}"))

    def otherwise() -> Symbol:
        if op in (ast.Eq, ast.NotEq) and not a.type.kinds & OBJECT and _is_short_literal(b):
            equal = _equals_short_literal(flow, a, b)
            return flow.boolean(equal if op is ast.Eq else code.negate(equal))
        return flow.operate("compare", a, b, integer(list(_COMPARISONS).index(op)), gives=Type(BOOL))

    return truth(
        flow, _by_kind(flow, a, b, lambda x, y: flow.boolean(code.compare(of_ints, x.word, y.word)), floats, otherwise)
    )


def _is_short_literal(data: Data) -> bool:
    return data.type.kinds == STR and isinstance(data.head, int) and data.head >> 32 < 8 and data.known() is not UNKNOWN


def _equals_short_literal(flow: Flow, data: Data, literal: Data) -> Condition:
    code, wanted = flow.code, literal.known().encode(errors="surrogatepass")

    def same_bytes() -> Symbol:
        start = code.calculate("and", code.load(code.pointer(data.word)), 256 ** len(wanted) - 1)
        same_size = code.compare("eq", flow.size_of(data), len(wanted))
        return flow.boolean(code.both(same_size, code.compare("eq", start, int.from_bytes(wanted, "little"))))

    return truth(flow, flow.choose(flow.has_kind(data, STR), same_bytes, lambda: flow.boolean(False)))


def _is(flow: Flow, left: Symbol, right: Symbol) -> Condition:
    """Values are copied freely, so only singletons and live objects have an identity."""
    for one, other in (left, right), (right, left):
        if isinstance(one, Data) and one.type.kinds == NONE and isinstance(other, StandIn):
            return flow.has_kind(other.held, NONE)
        if isinstance(one, Known) or (isinstance(one, Data) and one.type.kinds in (NONE, BOOL)):
            if not isinstance(other, Data | Known | StandIn):
                return False
            a, b = flow.data(one), flow.data(other)
            same_kind = flow.has_kind(b, a.type.kinds)
            return (
                same_kind
                if a.type.kinds == NONE
                else flow.code.both(same_kind, flow.code.compare("eq", a.word, b.word))
            )
    flow.give_up("`is` between values")


def _contains(flow: Flow, container: Symbol, item: Symbol) -> Condition:
    if isinstance(container, View) and container.part == 0:
        container = container.table
    if isinstance(container, Pruned) and (found := container.contains(item)):
        return truth(flow, found)
    if isinstance(container, Tuple) and all(
        isinstance(each, Data) and _is_short_literal(each) for each in container.items
    ):

        def any_from(index: int) -> Symbol:
            if index == len(container.items):
                return flow.boolean(False)
            equal = compare(flow, ast.Eq, item, container.items[index])
            return flow.choose(equal, lambda: flow.boolean(True), lambda: any_from(index + 1))

        return truth(flow, any_from(0))
    if isinstance(container, Lazy):
        flow.give_up("`in` on an iterator")
    listed = readable(flow, container) if isinstance(container, Tuple) else as_sequence(flow, container)
    return truth(flow, flow.operate("contains", listed, readable(flow, item), gives=Type(BOOL)))


def _position(flow: Flow, index: Data, count: Operand) -> Operand:
    code = flow.code
    position = code.calculate("add", index.word, code.select(code.compare("slt", index.word, 0), count, 0))
    flow.fail_unless(code.compare("ult", position, count), IndexError)
    return position


def get_item(flow: Flow, container: Symbol, index: Symbol) -> Symbol:
    if isinstance(container, StandIn):
        return container.get_item(flow, index)
    if isinstance(container, Pruned) and (found := container.get_item(index)):
        return found
    if isinstance(container, NamedFields):
        container = container.fields
    literal = index.word if isinstance(index, Data) and index.type.kinds == INT else None
    if isinstance(container, Tuple) and isinstance(literal, int):
        flow.fail_unless(-len(container.items) <= literal < len(container.items), IndexError)
        return container.items[literal]
    if isinstance(container, Fields) and isinstance(literal, int) and literal >= 0:
        flow.fail_unless(flow.code.compare("slt", literal, container.count_up_to(literal + 1)), IndexError)
        return container.item(literal)
    if isinstance(container, Indexed):
        return container.item(_position(flow, flow.narrow(flow.data(index), INTS), container.count()))
    data, key = flow.data(container), readable(flow, index)
    if data.type.kinds in (TUPLE, LIST) and key.type.is_only(INTS):
        items, fields = as_indexed(flow, data), data.type.fields or ()
        position = _position(flow, key, items.count())
        if data.type.kinds == TUPLE and isinstance(literal, int) and -len(fields) <= literal < len(fields):
            return load_item(flow, data.word, position, fields[literal])
        return items.item(position)
    return flow.operate("get_item", data, key, gives=item_type(flow, data.type))


def get_slice(flow: Flow, container: Symbol, bounds: list[Data]) -> Symbol:
    code = flow.code
    start, stop, step = bounds
    if all(bound.type.is_only(NONE | INT) and isinstance(bound.word, int) for bound in bounds):
        literals: list[Any] = [None if bound.type.kinds == NONE else bound.word for bound in bounds]
        if isinstance(container, Tuple):
            flow.fail_unless(literals[2] != 0, ValueError)
            return Tuple(container.items[slice(*literals)])
        if isinstance(container, StandIn) and (found := container.get_slice(flow, slice(*literals))):
            return found
    if isinstance(container, Fields) and step.type.kinds == NONE and {start.type.kinds, stop.type.kinds} <= {NONE, INT}:
        count = container.count()

        def at_least(least: Operand, number: Operand) -> Operand:
            return code.select(code.compare("slt", number, least), least, number)

        def clamped(bound: Data, default: Operand) -> Operand:
            if bound.type.kinds == NONE:
                return default
            from_end = at_least(0, code.calculate("add", bound.word, count))
            from_start = code.select(code.compare("slt", bound.word, count), bound.word, count)
            return code.select(code.compare("slt", bound.word, 0), from_end, from_start)

        first = clamped(start, 0)
        size = at_least(0, code.calculate("sub", clamped(stop, count), first))
        return Fields(container.site, container.type, size, lambda i: container.item(code.calculate("add", i, first)))
    data = readable(flow, container) if isinstance(container, Fields) else flow.data(container)
    kinds = data.type.kinds & (SIZED | LIST) | (LIST | TUPLE) * bool(data.type.kinds & OBJECT)
    gives = Type(kinds, None if data.type.kinds & OBJECT else data.type.item) if kinds else ANY
    return flow.operate_surely("get_slice", data, flow.tuple_on_stack(bounds), gives=gives)


def set_item(flow: Flow, container: Symbol, index: Symbol, item: Symbol) -> None:
    target, data = changeable(flow, container), flow.data(item)
    note_item(flow, target, data.type)
    flow.operate("set_item", target, flow.data(index), data, gives=NONE_VALUE.type)


def delete_item(flow: Flow, container: Symbol, index: Symbol) -> None:
    flow.operate("delete", changeable(flow, container), readable(flow, index))
