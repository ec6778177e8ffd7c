"""`heapq`."""

import heapq
from functools import partial

from engine.jit.emitting.flow import NONE_VALUE, Flow
from engine.jit.emitting.symbols import Symbol
from engine.jit.emitting.types import ANY, INT
from engine.jit.frontend.builtins import compiles
from engine.jit.frontend.containers import first_in_order
from engine.jit.frontend.iteration import collect, item_type, note_item
from engine.jit.frontend.state import changeable


def _first(is_reversed: bool, flow: Flow, n: Symbol, iterable: Symbol, key: Symbol = NONE_VALUE) -> Symbol:
    with flow.handled_by(None):  # Python calls the key between the items.
        items = collect(flow, iterable)
    return first_in_order(flow, items, key, is_reversed, flow.narrow(flow.data(n), INT))


def _put(name: str, flow: Flow, heap: Symbol, item: Symbol, /) -> Symbol:
    target, data = changeable(flow, heap), flow.data(item)
    note_item(flow, target, data.type)
    return flow.operate(name, target, data, gives=NONE_VALUE.type if name == "heappush" else ANY)


@compiles(heapq.heappop)
def _heappop(flow: Flow, heap: Symbol, /) -> Symbol:
    target = changeable(flow, heap)
    return flow.operate("heappop", target, gives=item_type(flow, target.type))


@compiles(heapq.heapify)
def _heapify(flow: Flow, heap: Symbol, /) -> Symbol:
    return flow.operate("heapify", changeable(flow, heap), gives=NONE_VALUE.type)


compiles(heapq.nsmallest)(partial(_first, False))
compiles(heapq.nlargest)(partial(_first, True))
for _name in ("heappush", "heapreplace", "heappushpop"):
    compiles(getattr(heapq, _name))(partial(_put, _name))
