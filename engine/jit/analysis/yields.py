"""Which types of values a mapper can give, on any path and for any input."""

import ast
import math
from collections.abc import Iterable
from types import FunctionType, MethodType
from typing import Any, TypeAlias

from engine.jit.analysis.reading import Reading, Unproven

Kinds: TypeAlias = frozenset[Any]
"""What a value may be: `int` (which covers bool), `float`, `object` for anything, or a tuple of its fields' kinds."""
NOTHING: Kinds = frozenset()
INT: Kinds = frozenset({int})
FLOAT: Kinds = frozenset({float})
NUMBER, ANYTHING = INT | FLOAT, frozenset({object})

_RESULTS = {id(function): INT for function in (int, bool, len, ord, isinstance, any, all)} | {id(float): FLOAT}
_ROUNDING = (round, math.floor, math.ceil)
_KEEPING_INTS = ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod | ast.BitAnd | ast.BitOr | ast.LShift | ast.RShift
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
_COMPREHENSIONS = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp


def _joined(kinds: Iterable[Kinds]) -> Kinds:
    return NOTHING.union(*kinds)


class Inference:
    """The kinds of one function's expressions. Those of its variables grow until they cover every assignment."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._assigned: dict[ast.AST, Kinds] = {}
        self._results: dict[ast.AST, Kinds] = {}
        binders = [node for nodes in reading.binders.values() for node in nodes]
        while (grown := {node: self._given_to(node) | self._assigned.get(node, NOTHING) for node in binders}) != (
            self._assigned
        ):
            self._assigned = grown

    def variable(self, name: str, place: ast.AST) -> Kinds:
        """What the variable may hold when that node is reached."""
        reading, binders = self.reading, self.reading.binders[name]
        is_shared = any(isinstance(node, ast.Nonlocal | ast.Global) for node in reading.nodes)
        if is_shared or (name not in reading.outline.locals and not self._is_comprehension_variable(name, place)):
            return ANYTHING
        latest = self._latest(binders, place)
        return _joined(self._assigned.get(node, NOTHING) for node in ([latest] if latest else binders))

    def _is_comprehension_variable(self, name: str, place: ast.AST) -> bool:
        loops = [node for node in self.reading.ancestors(place) if isinstance(node, _COMPREHENSIONS)]
        return any(
            getattr(loop.generators[0].target, "id", None) == name and place not in ast.walk(loop.generators[0].iter)
            for loop in loops
        )

    def _latest(self, binders: list[ast.AST], place: ast.AST) -> ast.AST | None:
        """The one binder whose value the variable surely has there, if a plain assignment comes before."""
        reading = self.reading
        holders = {holder: node for node in binders for holder in reading.ancestors(node)}
        holders |= {node: node for node in binders}
        for node in (place, *reading.ancestors(place)):
            if node is not place and isinstance(node, _SCOPES | ast.GeneratorExp):
                return None  # It may run at any later time.
            if node is not place and node in holders and not self._binds_only_afterwards(node, place, holders):
                return None
            parent = reading.parents[node]
            blocks = [getattr(parent, field, None) for field in ("body", "orelse", "finalbody")]
            block = next((each for each in blocks if isinstance(each, list) and node in each), [node])
            for earlier in reversed(block[: block.index(node)]):
                if earlier in holders:
                    is_only = sum(earlier in reading.ancestors(each) for each in binders) == 1
                    is_plain = isinstance(earlier, ast.Assign) and is_only and not _has_inner_binding(earlier)
                    return holders[earlier] if is_plain else None
        return None

    def _binds_only_afterwards(self, node: ast.AST, place: ast.AST, holders: dict[ast.AST, ast.AST]) -> bool:
        """Whether nothing in this statement around `place` can bind the variable, but the statements before `place`."""
        if isinstance(node, ast.If):
            return node.test not in holders
        return isinstance(node, ast.Assign) and not _has_inner_binding(node)

    def _given_to(self, binder: ast.AST) -> Kinds:
        if not isinstance(binder, ast.Name):
            return ANYTHING
        parent = self.reading.parents[binder]
        if isinstance(parent, ast.Assign | ast.NamedExpr | ast.AnnAssign):
            return self.of(parent.value) if parent.value else NOTHING
        if isinstance(parent, ast.AugAssign):
            return _calculated(parent.op, self.variable(binder.id, parent), self.of(parent.value))
        if isinstance(parent, ast.For | ast.comprehension):
            return self._items(parent.iter)
        whole = self.reading.parents[parent]
        if not isinstance(parent, ast.Tuple | ast.List) or any(isinstance(each, ast.Starred) for each in parent.elts):
            return ANYTHING
        index = parent.elts.index(binder)
        if isinstance(whole, ast.For | ast.comprehension):
            return INT if index == 0 and self.reading.is_call(whole.iter, enumerate) else ANYTHING
        if not isinstance(whole, ast.Assign):
            return ANYTHING
        kinds = self.of(whole.value)
        if all(type(kind) is tuple and len(kind) == len(parent.elts) for kind in kinds):
            return _joined(kind[index] for kind in kinds)
        return self._items(whole.value)

    def _items(self, node: ast.expr) -> Kinds:
        """Of an iterable that nothing else refers to."""
        reading = self.reading
        if isinstance(node, ast.ListComp | ast.GeneratorExp):
            return self.of(node.elt)
        if isinstance(node, ast.Call) and reading.is_call(node, map, 2):
            return _RESULTS.get(id(reading.resolve(node.args[0])), ANYTHING)
        return INT if isinstance(node, ast.Call) and reading.resolve(node.func) is range else ANYTHING

    def of(self, node: ast.expr) -> Kinds:
        match node:
            case ast.Constant(value):
                return _kinds_of(value)
            case ast.Name(name) if name in self.reading.binders:
                return self.variable(name, node)
            case ast.Name():
                return _kinds_of(self.reading.resolve(node))
            case ast.Tuple(items) if not any(isinstance(item, ast.Starred) for item in items):
                return frozenset({tuple(kinds if (kinds := self.of(item)) <= NUMBER else ANYTHING for item in items)})
            case ast.IfExp(_, yes, no):
                return self.of(yes) | self.of(no)
            case ast.BoolOp(_, operands):
                return _joined(map(self.of, operands))
            case ast.UnaryOp(op, operand):
                return INT if isinstance(op, ast.Not) else _calculated(ast.Add(), INT, self.of(operand))
            case ast.BinOp(left, op, right):
                return _calculated(op, self.of(left), self.of(right))
            case ast.Compare(left, ops, others):
                is_test = all(isinstance(op, ast.In | ast.NotIn | ast.Is | ast.IsNot) for op in ops)
                return INT if is_test or _joined(map(self.of, (left, *others))) <= NUMBER else ANYTHING
            case ast.Call():
                return self._result_of(node)
        return ANYTHING

    def _result_of(self, call: ast.Call) -> Kinds:
        reading, function = self.reading, self.reading.resolve(call.func)
        if id(function) in _RESULTS:
            return _RESULTS[id(function)]
        if type(function) in (FunctionType, MethodType):
            if call not in self._results:
                self._results[call] = self._returned_by(call)
            return self._results[call]
        if not call.args or not reading.is_call(call, function, len(call.args)):
            return ANYTHING
        if len(call.args) == 1 and (function is sum or function is min or function is max):
            return _calculated(ast.Add(), INT, self._items(call.args[0])) | INT
        kinds = _joined(map(self.of, call.args))
        if not kinds <= NUMBER:
            return ANYTHING
        if len(call.args) == 1 and any(function is each for each in _ROUNDING):
            return INT
        return kinds if any(function is each for each in (abs, min, max, round)) else ANYTHING

    def _helper(self, call: ast.Call) -> Reading:
        return self.reading.called(self.reading.resolve(call.func))

    def _returned_by(self, call: ast.Call) -> Kinds:
        try:
            helper = Inference(self._helper(call))
        except Unproven:
            return ANYTHING
        results = helper._own_results()
        if helper.reading.outline.is_generator or not _always_returns(helper.reading.body):
            return ANYTHING
        return _joined(ANYTHING if result is None else helper.of(result) for result in results)

    def _own(self, kinds: Any) -> list[Any]:
        """The nodes of those classes that belong to the function itself."""
        nodes = [node for node in self.reading.nodes if isinstance(node, kinds)]
        for node in nodes:
            if not isinstance(node, ast.Return) and any(isinstance(up, _SCOPES) for up in self.reading.ancestors(node)):
                self.reading.refuse(node)
        return [node for node in nodes if not any(isinstance(up, _SCOPES) for up in self.reading.ancestors(node))]

    def _own_results(self) -> list[ast.expr | None]:
        if isinstance(self.reading.definition, ast.Lambda):
            return [self.reading.definition.body]
        return [node.value for node in self._own(ast.Return)]

    def values(self) -> list[tuple[Kinds, Reading, ast.expr]]:
        """The second item of each pair that the function yields or returns, with its place."""
        if not self.reading.outline.is_generator:
            return [value for result in self._own_results() if result for value in self._values_in(result)]
        given = [(node, node.value or node) for node in self._own(ast.Yield | ast.YieldFrom)]
        return [
            value
            for node, item in given
            for value in ([self._value_of(item)] if isinstance(node, ast.Yield) else self._values_in(item))
        ]

    def _values_in(self, pairs: ast.expr) -> list[tuple[Kinds, Reading, ast.expr]]:
        match pairs:
            case ast.Constant(None):
                return []
            case ast.List(items) | ast.Tuple(items):
                return [self._value_of(item) for item in items]
            case ast.ListComp(item) | ast.GeneratorExp(item):
                return [self._value_of(item)]
            case ast.IfExp(_, yes, no):
                return self._values_in(yes) + self._values_in(no)
            case ast.Call():
                return Inference(self._helper(pairs)).values()
        return [(ANYTHING, self.reading, pairs)]

    def _value_of(self, pair: ast.expr) -> tuple[Kinds, Reading, ast.expr]:
        match pair:
            case ast.Tuple([key, value]) if not isinstance(key, ast.Starred):
                return self.of(value), self.reading, value
        return ANYTHING, self.reading, pair


def _has_inner_binding(statement: ast.AST) -> bool:
    return any(isinstance(node, ast.NamedExpr | ast.comprehension | ast.Lambda) for node in ast.walk(statement))


def _always_returns(body: list[Any]) -> bool:
    match body[-1:]:
        case [ast.If(_, yes, no)]:
            return _always_returns(yes) and _always_returns(no)
        case [ast.Try(attempt, handlers, rest)]:
            return _always_returns(attempt + rest) and all(_always_returns(each.body) for each in handlers)
        case [ast.Return() | ast.Raise() | ast.expr()]:
            return True
    return False


def _kinds_of(value: object) -> Kinds:
    return INT if type(value) in (int, bool) else FLOAT if type(value) is float else ANYTHING


def _calculated(op: ast.operator, left: Kinds, right: Kinds) -> Kinds:
    if not (left | right <= NUMBER and isinstance(op, _KEEPING_INTS | ast.Div)):
        return ANYTHING
    return FLOAT if isinstance(op, ast.Div) else left | right
