"""`Counter` and `defaultdict`. `frontend/containers.py` has their methods."""

from collections import Counter, defaultdict

from engine.jit.emitting.flow import NONE_VALUE, Flow
from engine.jit.emitting.symbols import Callee, Known, Symbol
from engine.jit.emitting.types import DICT, Type
from engine.jit.factories import CLASSES
from engine.jit.frontend.builtins import compiles
from engine.jit.frontend.containers import update


@compiles(Counter)
def _counter(flow: Flow, source: Symbol = NONE_VALUE, /, **named: Symbol) -> Symbol:
    made = flow.operate_surely("new_counter", gives=Type(DICT))
    return update(flow, made, None if source is NONE_VALUE else source, named)


@compiles(defaultdict)
def _defaultdict(flow: Flow, factory: Symbol, source: Symbol | None = None, /, **named: Symbol) -> Symbol:
    """The factory is called once, and each missing key gets a copy of what it gave."""
    if isinstance(factory, Known) and any(factory.known() is cls for cls in CLASSES):
        is_scalar = factory.live in (int, float, str, bool)
        default = flow.literal(factory.live()) if is_scalar else factory.call([], {})
        as_object = flow.data(factory)
    elif isinstance(factory, Callee) and factory.gives_a_constant():
        with flow.handled_by(None):
            default, as_object = factory.call([], {}), NONE_VALUE
    else:
        flow.give_up("a `defaultdict` whose factory is neither a builtin class nor a lambda of constants")
    made = flow.operate_surely("new_defaultdict", flow.data(default), as_object, gives=Type(DICT))
    return update(flow, made, source, named)
