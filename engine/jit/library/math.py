"""The functions of `math` on floats. Python gets the arguments that are not finite numbers, or whose result is not."""

import math
from collections.abc import Callable
from functools import partial

from engine.jit.emitting.flow import Flow, integer
from engine.jit.emitting.symbols import Symbol
from engine.jit.emitting.types import BOOL, FLOAT, INT, NONE, Type
from engine.jit.frontend.builtins import compiles
from engine.jit.frontend.iteration import readable
from engine.jit.frontend.libraries import operate
from engine.jit.frontend.operators import call_python
from engine.jit.library import _math


def _call(function: Callable[..., object], kind: int, flow: Flow, *arguments: Symbol) -> Symbol:
    passed, entry = [readable(flow, each) for each in arguments], (function.__name__, len(arguments))
    by_python = partial(call_python, flow, function, [*passed], gives=Type(kind))
    if entry not in _math.FUNCTIONS:
        return by_python()
    number = integer(_math.FUNCTIONS.index(entry))
    result = operate(flow, _math, "calculate", passed[0], passed[-1], number, gives=Type(kind | NONE))
    return flow.choose(flow.has_kind(result, NONE), by_python, lambda: flow.narrow(result, kind), is_rare=True)


for _name in dict(_math.FUNCTIONS):
    _kind = INT if _name in ("floor", "ceil", "trunc") else BOOL if _name.startswith("is") else FLOAT
    compiles(getattr(math, _name))(partial(_call, getattr(math, _name), _kind))
