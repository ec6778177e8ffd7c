"""`functools.reduce`, and the functions of `operator` that it is mostly given."""

import ast
import functools
import operator

from engine.jit.emitting.flow import NO_VALUE, Flow, assume
from engine.jit.emitting.symbols import Symbol
from engine.jit.emitting.types import ABSENT
from engine.jit.frontend.builtins import as_callee, compiles
from engine.jit.frontend.iteration import for_each
from engine.jit.frontend.operators import binary

_OPERATORS = {
    operator.add: ast.Add,
    operator.sub: ast.Sub,
    operator.mul: ast.Mult,
    operator.truediv: ast.Div,
    operator.and_: ast.BitAnd,
    operator.or_: ast.BitOr,
    operator.xor: ast.BitXor,
}


@compiles(functools.reduce)
def _reduce(flow: Flow, function: Symbol, iterable: Symbol, initial: Symbol = NO_VALUE, /) -> Symbol:
    callee, result, handler = as_callee(flow, function), flow.unique("reduced"), flow.handler

    def take(item: Symbol) -> None:
        before, data = flow.data(flow.variables[result]), flow.data(item)
        with flow.handled_by(handler):
            after = flow.choose(
                flow.has_kind(before, ABSENT),
                lambda: data,
                lambda: flow.data(callee.call([assume(before, ~ABSENT), data], {})),
            )
        flow.variables[result] = after

    flow.variables[result] = flow.data(initial)
    for_each(flow, iterable, take)
    found = flow.data(flow.variables.pop(result))
    return flow.choose(flow.has_kind(found, ABSENT), lambda: flow.fail(TypeError), lambda: assume(found, ~ABSENT))


def _calculate(op: type, flow: Flow, left: Symbol, right: Symbol, /) -> Symbol:
    return binary(flow, op, left, right)


for _function, _op in _OPERATORS.items():
    compiles(_function)(functools.partial(_calculate, _op))
