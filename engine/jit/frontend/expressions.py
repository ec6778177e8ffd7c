"""Expressions. Each `visit_` method emits the code of one kind of node, in Python's order, and returns its symbol."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NoReturn, Self

from engine.jit.emitting.flow import NONE_VALUE, Flow
from engine.jit.emitting.ir import Condition
from engine.jit.emitting.pruned import Pruned
from engine.jit.emitting.stand_ins import StandIn
from engine.jit.emitting.symbols import UNKNOWN, Body, Callee, Data, Known, NamedFields, Symbol, Tuple, View
from engine.jit.emitting.types import DICT, KIND_OF_CLASS, SET, STR
from engine.jit.frontend import formatting, operators
from engine.jit.frontend.containers import add_to_set, new_table, update
from engine.jit.frontend.iteration import build_list, for_each, lazy, new_list, readable, start_iterating, unpack
from engine.jit.frontend.methods import call_method
from engine.jit.frontend.names import Names
from engine.jit.frontend.pure_calls import time_attribute
from engine.jit.frontend.scopes import Scope
from engine.jit.frontend.source import Definition
from engine.jit.runtime.lookups import FIELD, INHERITED, ITEM, TYPE

_MAX_COMPARED_IN_LINE = 6


class Expressions(ABC):
    flow: Flow
    names: Names
    scope: Scope
    function_scope: Scope
    """That of the function, which `:=` assigns to even within a comprehension."""
    first_argument: Symbol | None

    @abstractmethod
    def define(self, definition: Definition) -> Callee:
        """The function that a `def` or a `lambda` makes."""

    def evaluate(self, node: ast.AST) -> Any:
        flow = self.flow
        outer = flow.place
        flow.place = self.scope.function.live.__code__.co_filename, node
        try:
            return getattr(self, f"visit_{type(node).__name__}", self.refuse)(node)
        finally:
            flow.place = outer

    def refuse(self, node: ast.AST) -> NoReturn:
        self.flow.give_up(f"`{ast.unparse(node).splitlines()[0][:40]}`")

    def test(self, node: ast.expr) -> Condition:
        """The truth of an expression, whose value is not needed."""
        flow = self.flow
        if isinstance(node, ast.BoolOp):
            return operators.truth(flow, self._short_circuit(node, node.values, lambda n: flow.boolean(self.test(n))))
        return operators.truth(flow, self.evaluate(node))

    def plain_name(self, name: str) -> str:
        if name.startswith("__") and not name.endswith("__"):
            self.flow.give_up(f"the private name `{name}`")
        return name

    def visit_Constant(self, node: ast.Constant) -> Symbol:
        return self.flow.literal(node.value)

    def visit_Name(self, node: ast.Name) -> Symbol:
        return self.scope.read(self.plain_name(node.id))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Symbol:
        value: Symbol = self.evaluate(node.value)
        self.function_scope.assign(node.target.id, value)
        return value

    def visit_Lambda(self, node: ast.Lambda) -> Symbol:
        return self.define(node)

    def visit_IfExp(self, node: ast.IfExp) -> Symbol:
        yes, no = node.body, node.orelse
        return self.flow.choose(self.test(node.test), lambda: self.evaluate(yes), lambda: self.evaluate(no))

    def visit_BoolOp(self, node: ast.BoolOp) -> Symbol:
        return self._short_circuit(node, node.values, self.evaluate)

    def _short_circuit(self, node: ast.BoolOp, operands: list[ast.expr], evaluate: Callable[[Any], Symbol]) -> Symbol:
        flow, first = self.flow, evaluate(operands[0])
        if len(operands) == 1:
            return first
        is_true = operators.truth(flow, first)
        goes_on = is_true if isinstance(node.op, ast.And) else flow.code.negate(is_true)
        return flow.choose(goes_on, lambda: self._short_circuit(node, operands[1:], evaluate), lambda: first)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Symbol:
        flow, operand = self.flow, node.operand
        if isinstance(node.op, ast.Not):
            return flow.boolean(flow.code.negate(self.test(operand)))
        if isinstance(node.op, ast.USub) and isinstance(operand, ast.Constant) and type(operand.value) in (int, float):
            return flow.literal(-operand.value)  # type: ignore[operator]
        return operators.unary(flow, type(node.op), self.evaluate(operand))

    def visit_BinOp(self, node: ast.BinOp) -> Symbol:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if isinstance(node.op, ast.Mod) and isinstance(left, Data) and left.type.kinds == STR:
            template = left.known()
            if template is not UNKNOWN and (formatted := formatting.percent(self.flow, template, right)):
                return formatted
        return operators.binary(self.flow, type(node.op), left, right)

    def visit_Compare(self, node: ast.Compare) -> Symbol:
        flow = self.flow

        def compare_from(index: int, left: Symbol) -> Symbol:
            op, is_last = type(node.ops[index]), index + 1 == len(node.ops)
            operand = node.comparators[index]
            right = self._members(operand) if is_last and op in (ast.In, ast.NotIn) else self.evaluate(operand)
            holds = operators.compare(flow, op, left, right)
            if is_last:
                return flow.boolean(holds)
            return flow.choose(holds, lambda: compare_from(index + 1, right), lambda: flow.boolean(False))

        return compare_from(0, self.evaluate(node.left))

    def _members(self, node: ast.expr) -> Symbol:
        """The right side of `in`. As in Python, a display of constants is not built for each record."""
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            values = [each.value for each in node.elts if isinstance(each, ast.Constant)]
            if len(values) == len(node.elts) and (isinstance(node, ast.Set) or len(values) > _MAX_COMPARED_IN_LINE):
                return self.flow.literal(frozenset(values) if isinstance(node, ast.Set) else values)
            if not isinstance(node, ast.Set):
                return Tuple(self.evaluate_all(node.elts))
        symbol: Symbol = self.evaluate(node)
        return symbol

    def evaluate_all(self, nodes: list[ast.expr]) -> list[Symbol]:
        items: list[Symbol] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.evaluate(node))
            elif isinstance(starred := self.evaluate(node.value), Tuple):
                items += starred.items
            elif isinstance(starred, Data) and starred.type.fields is not None:
                with self.flow.handled_by(None):
                    items += unpack(self.flow, starred, len(starred.type.fields))
            else:
                self.flow.give_up("`*` before a value of unknown length")
        return items

    def visit_Tuple(self, node: ast.Tuple) -> Symbol:
        return Tuple(self.evaluate_all(node.elts))

    def visit_List(self, node: ast.List) -> Symbol:
        if not any(isinstance(each, ast.Starred) for each in node.elts):
            return new_list(self.flow, [self.flow.data(each) for each in self.evaluate_all(node.elts)])

        def fill(append: Body) -> None:
            for each in node.elts:
                if isinstance(each, ast.Starred):
                    for_each(self.flow, self.evaluate(each.value), append)
                else:
                    append(self.evaluate(each))

        return build_list(self.flow, fill)

    def visit_Set(self, node: ast.Set) -> Symbol:
        items, made = self.evaluate_all(node.elts), new_table(self.flow, SET)
        for item in items:
            add_to_set(self.flow, made, item)
        if len(items) > 1 and not any(isinstance(each, ast.Name) for each in ast.walk(node)):
            self.flow.operate_surely("lose_order", made)  # Python folds constants into a set, and copies that.
        return made

    def visit_Dict(self, node: ast.Dict) -> Symbol:
        made = new_table(self.flow, DICT)
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                update(self.flow, made, View(self.flow.data(self.evaluate(value)), 2), {})
            else:
                operators.set_item(self.flow, made, self.evaluate(key), self.evaluate(value))
        return made

    def comprehend(self, node: Any, source: Symbol, body: Callable[[Self], object]) -> None:
        """Emit a comprehension's loops over `source`, its first iterable. `body` gets an evaluator for its scope."""
        flow, inner = self.flow, copy(self)
        targets = [each for loop in node.generators for each in ast.walk(loop.target) if isinstance(each, ast.Name)]
        stored = [each.id for each in targets if isinstance(each.ctx, ast.Store)]
        inner.scope = Scope(flow, self.names, self.scope, stored)

        def run_loop(level: int, items: Symbol) -> None:
            def turn(item: Symbol) -> None:
                inner.assign(node.generators[level].target, item)
                check(level, 0)

            for_each(flow, items, turn)

        def check(level: int, index: int) -> None:
            tests = node.generators[level].ifs
            if index < len(tests):
                flow.when(inner.test(tests[index]), lambda: check(level, index + 1))
            elif level + 1 < len(node.generators):
                run_loop(level + 1, inner.evaluate(node.generators[level + 1].iter))
            else:
                body(inner)

        run_loop(0, source)
        inner.scope.close()

    def visit_ListComp(self, node: ast.ListComp) -> Symbol:
        source = self.evaluate(node.generators[0].iter)
        return build_list(self.flow, lambda add: self.comprehend(node, source, lambda it: add(it.evaluate(node.elt))))

    def visit_SetComp(self, node: ast.SetComp) -> Symbol:
        source, made = self.evaluate(node.generators[0].iter), new_table(self.flow, SET)
        self.comprehend(node, source, lambda inner: add_to_set(self.flow, made, inner.evaluate(node.elt)))
        return made

    def visit_DictComp(self, node: ast.DictComp) -> Symbol:
        source, made = self.evaluate(node.generators[0].iter), new_table(self.flow, DICT)
        self.comprehend(
            node, source, lambda it: operators.set_item(self.flow, made, it.evaluate(node.key), it.evaluate(node.value))
        )
        return made

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Symbol:
        source = start_iterating(self.flow, self.evaluate(node.generators[0].iter))
        return lazy(self.flow, lambda body: self.comprehend(node, source, lambda it: body(it.evaluate(node.elt))))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Symbol:
        return formatting.join_pieces(self.flow, [self.evaluate(each) for each in node.values])

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Symbol:
        value = self.evaluate(node.value)
        if node.conversion >= 0 and node.format_spec and not all(map(_is_trivial, node.format_spec.values)):  # type: ignore[attr-defined]
            self.refuse(node)  # Which of the two comes first depends on Python's version.
        spec = self.evaluate(node.format_spec) if node.format_spec else self.flow.literal("")
        if node.conversion >= 0:
            value = formatting.convert(self.flow, value, chr(node.conversion))
        return formatting.format_value(self.flow, value, spec)

    def visit_Subscript(self, node: ast.Subscript) -> Symbol:
        container, index = self.evaluate(node.value), node.slice
        if not isinstance(index, ast.Slice):
            return operators.get_item(self.flow, container, self.evaluate(index))
        bounds = [self.evaluate(each) if each else NONE_VALUE for each in (index.lower, index.upper, index.step)]
        return operators.get_slice(self.flow, container, [self.flow.data(bound) for bound in bounds])

    def visit_Attribute(self, node: ast.Attribute) -> Symbol:
        return self.attribute(self.evaluate(node.value), self.plain_name(node.attr))

    def attribute(self, owner: Symbol, name: str) -> Symbol:
        if isinstance(owner, Known):
            return self.names.attribute(owner, name)
        if isinstance(owner, NamedFields):
            return self.names.field(owner, name)
        if self._surely_has(owner, name) and callable(getattr(_class_of(owner), name)):
            return Callee(lambda arguments, named: call_method(self.flow, owner, name, arguments, named))
        read = partial(self._read_attribute, owner, name, only_checks=False)
        return time_attribute(self.flow, owner, name, read) or read()

    def _read_attribute(self, owner: Symbol, name: str, only_checks: bool) -> Symbol:
        flow = self.flow
        if isinstance(owner, StandIn) and (found := owner.attribute(flow, name, only_checks)):
            return found
        if only_checks and isinstance(owner, Pruned) and owner.check_method(name):
            return NONE_VALUE
        return flow.operate("attribute", readable(flow, owner), flow.literal_object(name), flow.literal(only_checks))

    def _surely_has(self, owner: Symbol, name: str) -> bool:
        return (cls := _class_of(owner)) is not None and hasattr(cls, name)

    def visit_Call(self, node: ast.Call) -> Symbol:
        flow, function = self.flow, node.func
        if any(keyword.arg is None for keyword in node.keywords):
            flow.give_up("`**` in a call")
        if not isinstance(function, ast.Attribute):
            callee = self.evaluate(function)
        elif isinstance(function.value, ast.Call) and ast.unparse(function.value) == "super()":
            callee = self._inherited(function.value, self.plain_name(function.attr))
        elif isinstance(owner := self.evaluate(function.value), Known | NamedFields):
            callee = self.attribute(owner, self.plain_name(function.attr))
        else:
            name, passed = self.plain_name(function.attr), [*node.args, *(each.value for each in node.keywords)]
            # A missing method is found before an argument can raise, and a handler can tell the two apart.
            if flow.handler is not None and not self._surely_has(owner, name) and not all(map(_is_trivial, passed)):
                self._read_attribute(owner, name, only_checks=True)
            callee = Callee(lambda arguments, named: call_method(flow, owner, name, arguments, named))
        if not isinstance(callee, Callee):
            flow.give_up("a call of a value")
        only = node.args[0] if len(node.args) == 1 and not node.keywords else None
        if isinstance(only, ast.Starred) and isinstance(callee, Known) and (call := self.names.starred_call(callee)):
            return call(self.evaluate(only.value))
        arguments = self.evaluate_all(node.args)
        return callee.call(arguments, {str(each.arg): self.evaluate(each.value) for each in node.keywords})

    def _inherited(self, call: ast.Call, name: str) -> Symbol:
        """`super().name`, where the bases after this class are those of one class."""
        instance, bindings = self.first_argument, self.names.bindings
        if self.evaluate(call.func).known() is not super or not isinstance(instance, Known):
            self.refuse(call)
        cls = bindings.follow(TYPE, instance.binding, None)
        order, here = bindings.pin(cls).__mro__, self.scope.read("__class__").known()
        rest = order[order.index(here) + 1 :] if here in order else ()
        if not rest or rest[0].__mro__ != rest:
            self.refuse(call)
        base = bindings.follow(ITEM, bindings.follow(FIELD, cls, "__mro__"), order.index(rest[0]))
        return self.names.member(bindings.follow(INHERITED, base, name), name, instance, cls)

    def assign(self, target: ast.expr, value: Symbol) -> None:
        if isinstance(target, ast.Name):
            self.scope.assign(self.plain_name(target.id), value)
        elif isinstance(target, ast.Tuple | ast.List):
            star = next((i for i, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
            for each, item in zip(target.elts, unpack(self.flow, value, len(target.elts), star), strict=True):
                self.assign(each.value if isinstance(each, ast.Starred) else each, item)
        elif isinstance(target, ast.Subscript):
            operators.set_item(self.flow, self.evaluate(target.value), self.evaluate(target.slice), value)
        else:
            assert isinstance(target, ast.Attribute)
            self.names.assign_attribute(self.evaluate(target.value), self.plain_name(target.attr), value)


def _is_trivial(node: ast.expr) -> bool:
    """Whether evaluating it neither raises to a handler nor changes anything."""
    return isinstance(node, ast.Constant | ast.Name)


def _class_of(symbol: Symbol) -> type | None:
    if isinstance(symbol, Data):
        return symbol.live_class or next(
            (cls for cls, kind in KIND_OF_CLASS.items() if kind == symbol.type.kinds), None
        )
    return tuple if isinstance(symbol, Tuple) else None
