"""Statements, and the inlining of the functions that hold them."""

import ast
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from engine.jit.emitting.flow import NO_VALUE, NONE_VALUE, Flow, Label, PathEnds
from engine.jit.emitting.symbols import Body, Callee, Data, Known, Symbol, Tuple
from engine.jit.emitting.types import BOOL, FAILED, NONE, Type
from engine.jit.factories import builds_a_constant
from engine.jit.frontend import operators
from engine.jit.frontend.expressions import Expressions
from engine.jit.frontend.iteration import for_each, is_immutable, lazy
from engine.jit.frontend.names import Names
from engine.jit.frontend.scopes import Scope
from engine.jit.frontend.source import Definition, Outline
from engine.jit.frontend.state import changeable

Default = Callable[[], Symbol]


class PairTaker(NamedTuple):
    """What becomes of a mapper's pairs."""

    take_pair: Body
    take_result: Body
    is_last: bool
    """No other mapper follows, so nothing can tell when the pairs are taken."""


class Function:
    """A function whose source is at hand. Each call is emitted in line."""

    def __init__(
        self, flow: Flow, names: Names, definition: Definition, outer: Scope | Known, defaults: dict[str, Default]
    ) -> None:
        self.flow, self.names, self.definition, self.outer, self._defaults = flow, names, definition, outer, defaults
        key: Hashable = ("outline", definition)
        self.outline: Outline = flow.guesses.get(key) or flow.guesses.setdefault(key, Outline(definition))

    def call(self, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        taker, self.flow.takes_result = self.flow.takes_result, None
        parameters = self._bind(arguments, named)
        if self.outline.is_generator:
            return lazy(self.flow, lambda body: Statements(self, parameters, body, None).run())
        return Statements(self, parameters, None, taker).run()

    def _bind(self, arguments: list[Symbol], named: dict[str, Symbol]) -> dict[str, Symbol]:
        signature = self.definition.args
        by_place = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        by_name = [each.arg for each in (*signature.args, *signature.kwonlyargs)]
        bound = dict(zip(by_place, arguments, strict=False))
        missing = [name for name in dict.fromkeys(by_place + by_name) if name not in bound and name not in named]
        if (
            signature.kwarg
            or (len(arguments) > len(by_place) and not signature.vararg)
            or any(name in bound or name not in by_name for name in named)
            or any(name not in self._defaults for name in missing)
        ):
            self.flow.give_up("a call whose arguments do not fit, or a function with `**`")
        bound |= named | {name: self._defaults[name]() for name in missing}
        if signature.vararg:
            bound[signature.vararg.arg] = Tuple(arguments[len(by_place) :])
        return bound


def parameters_with_defaults(definition: Definition, count: int) -> list[str]:
    """The names of the last `count` parameters that go by place."""
    by_place = [each.arg for each in (*definition.args.posonlyargs, *definition.args.args)]
    return by_place[max(len(by_place) - count, 0) :]


class Statements(Expressions):
    """One call of a function. A generator passes each item to `consumer`, which emits the code of its user."""

    def __init__(
        self, function: Function, parameters: dict[str, Symbol], consumer: Body | None, taker: "PairTaker | None"
    ) -> None:
        self._taker = taker
        self.flow, self.names, self._function, self._consumer = function.flow, function.names, function, consumer
        outline = function.outline
        self.scope = self.function_scope = Scope(self.flow, self.names, function.outer, outline.locals, outline.globals)
        self.first_argument = next(iter(parameters.values()), None) if isinstance(function.outer, Known) else None
        self._callers_handler = self.flow.handler
        self._exits = {"return": Label()}
        self._outer_calls = self.flow.open_calls
        self._open_tries = 0
        self._has_finally = False
        for name, symbol in parameters.items():
            self.scope.assign(name, symbol)

    def run(self) -> Symbol:
        flow, definition, end = self.flow, self._function.definition, self._exits["return"]
        if definition in flow.open_calls:
            flow.give_up("recursion")
        body = definition.body
        if isinstance(body, ast.expr):
            body = [ast.copy_location(ast.Return(body), body)]
            body = flow.guesses.setdefault(("lambda body", definition), body)
        flow.open_calls = (*self._outer_calls, definition)
        flow.walk(lambda: self.execute(body), end)
        flow.open_calls = self._outer_calls
        result = flow.arrive(end)
        if not self._function.outline.has_closures:
            self.scope.close()
        return result

    def execute(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.evaluate(statement)

    def define(self, definition: Definition) -> Callee:
        signature = definition.args
        annotated = [getattr(each, "annotation", None) for each in ast.walk(signature)]
        if getattr(definition, "decorator_list", None) or any(annotated) or getattr(definition, "returns", None):
            self.flow.give_up("an inner function with a decorator or annotations")
        given = [*zip(parameters_with_defaults(definition, len(signature.defaults)), signature.defaults, strict=True)]
        given += [
            (each.arg, node) for each, node in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if node
        ]
        defaults: dict[str, Default] = {name: _always(self.evaluate(node)) for name, node in given}
        call = Function(self.flow, self.names, definition, self.scope, defaults).call
        return Callee(call, lambda: builds_a_constant(definition, lambda name: self.evaluate(name).known()))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self.scope.assign(node.name, self.define(node))

    def visit_Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.YieldFrom):
            for_each(self.flow, self.evaluate(node.value.value), self._give)
        elif not isinstance(node.value, ast.Constant):
            self.evaluate(node.value)

    def visit_Pass(self, node: ast.stmt) -> None:
        pass

    visit_Global = visit_Nonlocal = visit_Pass

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if not isinstance(node.target, ast.Name):
            self.refuse(node)
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        flow, target = self.flow, node.target

        def changed(before: Symbol) -> Symbol:
            return operators.binary(flow, type(node.op), before, self.evaluate(node.value), in_place=True)

        if isinstance(target, ast.Subscript):
            container, index = changeable(flow, self.evaluate(target.value)), self.evaluate(target.slice)
            operators.set_item(flow, container, index, changed(operators.get_item(flow, container, index)))
        elif isinstance(target, ast.Attribute):
            owner, name = self.evaluate(target.value), self.plain_name(target.attr)
            self.names.assign_attribute(owner, name, changed(self.attribute(owner, name)))
        else:
            self.assign(target, changed(self.evaluate(target)))

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                operators.delete_item(self.flow, self.evaluate(target.value), self.evaluate(target.slice))
            elif isinstance(target, ast.Name):
                self.evaluate(target)
                self.assign(target, NO_VALUE)
            else:
                self.refuse(node)

    def visit_If(self, node: ast.If) -> None:
        self.flow.choose(self.test(node.test), lambda: self.execute(node.body), lambda: self.execute(node.orelse))

    def visit_Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.flow.require(self.test(node.test))

    def visit_Raise(self, node: ast.Raise) -> None:
        flow, error = self.flow, node.exc
        if flow.handler is None or error is None or node.cause:
            flow.give_up("`raise`")
        cls = self.evaluate(error.func if isinstance(error, ast.Call) else error).known()
        if cls not in (ValueError, TypeError, KeyError, IndexError, RuntimeError, Exception):
            flow.give_up("`raise`")
        if isinstance(error, ast.Call):
            self.evaluate_all(self.refuse(node) if error.keywords else error.args)
        flow.fail(cls)

    # Loops and jumps.

    def _turn(self, statements: list[ast.stmt], after_loop: Label) -> None:
        outer, next_turn = self._exits, Label()
        self._exits = outer | {"break": after_loop, "continue": next_turn}
        self.flow.walk(lambda: self.execute(statements), next_turn)
        self._exits = outer
        self.flow.arrive(next_turn)

    def visit_For(self, node: ast.For) -> None:
        flow, end = self.flow, Label()

        def turn(item: Symbol) -> None:
            self.assign(node.target, item)
            self._turn(node.body, end)

        def run() -> None:
            for_each(flow, self.evaluate(node.iter), turn)
            self.execute(node.orelse)

        flow.walk(run, end)
        flow.arrive(end)

    def visit_While(self, node: ast.While) -> None:
        flow, finished, end = self.flow, Label(), Label()

        def turn() -> None:
            flow.when(flow.code.negate(self.test(node.test)), lambda: flow.jump(finished))
            self._turn(node.body, end)

        def finish() -> None:
            flow.arrive(finished)
            self.execute(node.orelse)

        flow.loop(turn)
        flow.walk(finish, end)
        flow.arrive(end)

    def visit_Break(self, node: ast.Break) -> None:
        self.flow.jump(self._exits["break"])

    def visit_Continue(self, node: ast.Continue) -> None:
        self.flow.jump(self._exits["continue"])

    def visit_Return(self, node: ast.Return) -> None:
        flow = self.flow
        if self._taker is not None and not self._has_finally:
            self._return_pairs(node.value, self._taker)
            flow.jump(self._exits["return"])
        result = self.evaluate(node.value) if node.value else NONE_VALUE
        if self._consumer is not None:
            flow.narrow(flow.data(result), NONE)
        flow.jump(self._exits["return"], result)

    def _return_pairs(self, node: ast.expr | None, taker: PairTaker) -> None:
        """A mapper's result is taken where it is returned, so that a list of pairs need not be built."""
        flow, is_built = self.flow, self.flow.unique("the returned list is built")
        if isinstance(node, ast.ListComp) and taker.is_last and flow.handler is None and is_built not in flow.guesses:

            def take(pair: Symbol) -> None:
                if not is_immutable(pair):  # A later turn might change it.
                    flow.revise(is_built)
                taker.take_pair(pair)

            self.comprehend(node, self.evaluate(node.generators[0].iter), lambda it: take(it.evaluate(node.elt)))
            return
        pairs = self.evaluate_all(node.elts) if isinstance(node, ast.List) else None
        result = self.evaluate(node) if node and pairs is None else NONE_VALUE
        with flow.handled_by(None):
            flow.open_calls = self._outer_calls
            taker.take_result(result)
            for pair in pairs or ():
                taker.take_pair(pair)

    def visit_Yield(self, node: ast.Yield) -> Symbol:
        self._give(self.evaluate(node.value) if node.value else NONE_VALUE)
        return NONE_VALUE

    def _give(self, item: Symbol) -> None:
        """The consumer's code runs outside the generator, whose handlers do not see its exceptions."""
        flow = self.flow
        assert self._consumer is not None
        with flow.handled_by(self._callers_handler):
            if self._open_tries:
                flow.floor = Label().serial
            flow.open_calls = self._outer_calls
            self._consumer(item)

    # Exceptions.

    def visit_Try(self, node: ast.Try) -> None:
        self._open_tries += 1
        try:
            self._try_finally(node) if node.finalbody else self._try_except(node)
        finally:
            self._open_tries -= 1

    def _try_except(self, node: ast.Try) -> None:
        if not node.handlers:
            return self.execute(node.body)
        flow, handler, end = self.flow, Label(), Label()

        def attempt() -> None:
            with flow.handled_by(handler):
                self.execute(node.body)
            self.execute(node.orelse)

        def catch() -> None:
            failure = flow.narrow(flow.data(flow.arrive(handler)), FAILED)
            flow.require(flow.code.compare("ne", failure.word, 0))
            for clause in node.handlers:
                flow.when(self._catches(clause, failure), lambda: flow.jump(end, self._handle(clause)))  # noqa: B023
            flow.fail(failure)

        flow.walk(attempt, end)
        flow.walk(catch, end)
        flow.arrive(end)

    def _catches(self, clause: ast.ExceptHandler, failure: Data) -> bool | str:
        flow = self.flow
        classes = self.evaluate(clause.type).known() if clause.type else Exception
        listed = classes if type(classes) is tuple else (classes,)
        if not all(type(each) is type and issubclass(each, BaseException) for each in listed):
            flow.give_up("an `except` with anything but plain classes")
        if Exception in listed:
            return True
        return operators.truth(
            flow, flow.operate_surely("catches", failure, flow.literal_object(classes), gives=Type(BOOL))
        )

    def _handle(self, clause: ast.ExceptHandler) -> Symbol:
        if clause.name:  # No exception object is made, so a record that looks at it goes to the interpreter.
            self.scope.assign(clause.name, NO_VALUE)
        self.execute(clause.body)
        if clause.name:
            self.scope.assign(clause.name, NO_VALUE)
        return NONE_VALUE

    def _try_finally(self, node: ast.Try) -> None:
        """The final block is emitted once for each way out. An exception leaves the record to the interpreter."""
        flow, end, handler, outer = self.flow, Label(), Label(), self._exits
        targets = outer | {"end": end}
        inner = {way: Label() for way in targets}
        self._exits, had_finally, self._has_finally = inner, self._has_finally, True
        with flow.handled_by(handler):
            flow.walk(lambda: self._try_except(node), inner["end"])
        self._exits, self._has_finally = outer, had_finally
        with suppress(PathEnds):
            flow.arrive(handler)
            flow.give_up_on_error()
        for way, target in targets.items():
            with suppress(PathEnds):
                result = flow.arrive(inner[way])
                self.execute(node.finalbody)
                flow.jump(target, result)
        flow.arrive(end)


def _always(symbol: Symbol) -> Default:
    return lambda: symbol
