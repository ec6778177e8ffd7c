"""The result of a `sort_key` or `sort_values` function, which `runtime/key_functions.pyx` reads as pairs.

A plain result is the key of one pair whose value is None. One with `Descending` fields gives a pair for each field,
whose value has the flags of that field.
"""

from engine.descending import Descending
from engine.jit.emitting.flow import NONE_VALUE, Flow, integer
from engine.jit.emitting.symbols import Callee, Symbol, Tuple
from engine.jit.frontend.builtins import COMPILED
from engine.jit.runtime.key_functions import IN_TUPLE, IS_DESCENDING

_IS_KEY_FUNCTION = "the function gives an order"


class _Reversed(Symbol):
    def __init__(self, value: Symbol) -> None:
        self.value = value


def _descending(flow: Flow, value: Symbol) -> Symbol:
    return _Reversed(value) if _IS_KEY_FUNCTION in flow.guesses else flow.give_up("a call of `Descending`")


COMPILED[id(Descending)] = _descending


def pairs_of_order(flow: Flow, function: Callee, argument: Symbol) -> list[tuple[Symbol, Symbol]]:
    flow.guesses[_IS_KEY_FUNCTION] = True
    result = function.call([argument], {})
    fields, flags = (result.items, IN_TUPLE) if isinstance(result, Tuple) else ([result], 0)
    if not any(isinstance(field, _Reversed) for field in fields):
        return [(result, NONE_VALUE)]
    return [
        (field.value, integer(flags | IS_DESCENDING)) if isinstance(field, _Reversed) else (field, integer(flags))
        for field in fields
    ]
