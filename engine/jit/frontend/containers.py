"""The methods of dicts, sets and Counters that take any iterable, and sorting."""

from engine.jit.emitting.flow import NONE_VALUE, Flow, integer
from engine.jit.emitting.symbols import Callee, Data, Indexed, Lazy, Symbol, View
from engine.jit.emitting.types import ANY, BOOL, DICT, INT, LIST, NONE, OBJECT, SET, Type, tuple_type
from engine.jit.frontend.iteration import as_sequence, build_list, collect, for_each, item_type
from engine.jit.frontend.operators import get_item, get_slice, set_item, truth
from engine.jit.frontend.state import changeable

_OF_TWO_SETS = {
    **dict.fromkeys(("union", "intersection", "difference", "symmetric_difference"), Type(SET | OBJECT)),
    **dict.fromkeys(("isdisjoint", "issubset", "issuperset"), Type(BOOL)),
}
_ONLY_INTERPRETED = frozenset(
    {"popitem", "move_to_end", "intersection_update", "difference_update", "symmetric_difference_update"}
)


def new_table(flow: Flow, kind: int) -> Data:
    return flow.operate_surely("new_table", integer(kind.bit_length() - 1), gives=Type(kind))


def add_to_set(flow: Flow, made: Data, item: Symbol) -> None:
    flow.operate_surely("add", made, flow.data(item), gives=NONE_VALUE.type)


def update(flow: Flow, target: Data, source: Symbol | None, named: dict[str, Symbol]) -> Data:
    """`target.update(source, **named)`, for a dict, a set or a Counter."""
    if isinstance(source, Lazy | Indexed | View):
        for_each(
            flow, source, lambda item: flow.operate_surely("update_with", target, flow.data(item), gives=Type(NONE))
        )
    elif source is not None:
        flow.operate_surely("update", target, flow.data(source), gives=Type(NONE))
    if named:
        keywords = new_table(flow, DICT)
        for name, value in named.items():
            set_item(flow, keywords, flow.literal(name), value)
        update(flow, flow.narrow(target, DICT), keywords, {})
    return target


def call_container_method(
    flow: Flow, receiver: Symbol, name: str, arguments: list[Symbol], named: dict[str, Symbol]
) -> Symbol | None:
    """None if it is not one of these."""
    if name in _ONLY_INTERPRETED:
        flow.give_up(f"a call of `{name}`")
    if name == "update" and isinstance(receiver, Data) and receiver.type.kinds & (DICT | SET | OBJECT):
        if len(arguments) > 1:
            flow.give_up("these arguments of `update`")
        update(flow, flow.narrow(changeable(flow, receiver), DICT | SET | OBJECT), next(iter(arguments), None), named)
        return NONE_VALUE
    if name in ("clear", "subtract"):
        if name == "subtract" or arguments or named:
            flow.give_up(f"this call of `{name}`")
        return flow.operate_surely("clear", changeable(flow, receiver), gives=Type(NONE))
    if named or not isinstance(receiver, Data):
        return None
    if name == "copy" and not arguments:
        return flow.operate("copy", receiver, gives=receiver.type if receiver.type.is_only(LIST | DICT | SET) else ANY)
    if name in _OF_TWO_SETS and len(arguments) == 1:
        return flow.operate_surely(name, receiver, as_sequence(flow, arguments[0]), gives=_OF_TWO_SETS[name])
    if name == "most_common" and len(arguments) < 2:
        items = flow.operate_surely("items_of_counter", receiver, integer(2), gives=Type(LIST, tuple_type([ANY, ANY])))
        count = Callee(lambda pair, _: get_item(flow, pair[0], integer(1)))
        return first_in_order(flow, collect(flow, items), count, True, arguments[0] if arguments else NONE_VALUE)
    if name == "total" and not arguments:
        counts = flow.operate_surely("items_of_counter", receiver, integer(1), gives=Type(LIST))
        return flow.operate_surely("sum", counts, integer(0))
    return None


def _keys(flow: Flow, items: Data, key: Symbol) -> Data:
    if not isinstance(key, Callee):
        flow.narrow(flow.data(key), NONE)
        return items
    with flow.handled_by(None):
        return build_list(flow, lambda append: for_each(flow, items, lambda item: append(key.call([item], {}))))


def sort_new_list(flow: Flow, items: Data, named: dict[str, Symbol]) -> None:
    """Sort a list that no other code has, with the `key` and `reverse` among the named arguments."""
    if not set(named) <= {"key", "reverse"}:
        flow.give_up("these arguments of a sort")
    reverse = flow.narrow(flow.data(named.get("reverse", flow.literal(False))), BOOL | INT)
    keys = _keys(flow, items, named.get("key", NONE_VALUE))
    flow.operate_surely("sort", items, keys, flow.boolean(truth(flow, reverse)), gives=Type(NONE))


def sort(flow: Flow, target: Data, named: dict[str, Symbol]) -> None:
    """`target.sort(**named)`."""
    if target.type.kinds == LIST and "key" not in named:
        sort_new_list(flow, target, named)
        return
    # Python empties the list while it calls the key, and so does this.
    items = flow.operate_surely("take_items", target, gives=Type(LIST, item_type(flow, target.type)))
    sort_new_list(flow, items, named)
    flow.require(flow.code.negate(truth(flow, target)))
    flow.operate_surely("extend", target, items, gives=Type(NONE))


def first_in_order(flow: Flow, items: Data, key: Symbol, is_reversed: bool, count: Symbol) -> Symbol:
    """What `heapq.nsmallest` or `nlargest` gives for a list that no other code has. A count of None takes all."""
    most = flow.narrow(flow.data(count), INT | NONE)
    flow.when(flow.has_kind(most, INT), lambda: flow.require(flow.code.compare("slt", 0, most.word)))
    flow.operate_surely("sort_totally", items, _keys(flow, items, key), flow.literal(is_reversed), gives=Type(NONE))
    return items if most.type.kinds == NONE else get_slice(flow, items, [NONE_VALUE, most, NONE_VALUE])
