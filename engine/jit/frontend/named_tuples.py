"""Named tuples. The fields of one stay apart, and Python's object is made only where it is kept or given away."""

from typing import Any

from engine.jit import purity
from engine.jit.emitting.flow import Flow
from engine.jit.emitting.symbols import Callee, Known, NamedFields, Symbol, Tuple
from engine.jit.emitting.types import DICT, OBJECT, Type, kind_of
from engine.jit.frontend.containers import new_table
from engine.jit.frontend.iteration import readable, unpack
from engine.jit.frontend.operators import set_item


def _of_fields(flow: Flow, cls: Known, items: list[Symbol]) -> NamedFields:
    fields = Tuple([each if isinstance(each, Tuple) else flow.data(each) for each in items])
    return NamedFields(
        cls,
        fields,
        lambda: flow.operate_surely("new_named_tuple", flow.data(cls), readable(flow, fields), gives=Type(OBJECT)),
    )


def construct(flow: Flow, cls: Known, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
    live: Any = cls.known()
    names, defaults = live._fields, live.__new__.__defaults__ or ()
    given = dict(zip(names, arguments, strict=False))
    flow.fail_unless(len(arguments) <= len(names) and all(name in names[len(arguments) :] for name in named), TypeError)
    given |= named
    for name, default in zip(reversed(names), reversed(defaults), strict=False):
        if name not in given:
            given[name] = flow.give_up("this default") if kind_of(default) == OBJECT else flow.literal(default)
    flow.fail_unless(len(given) == len(names), TypeError)
    return _of_fields(flow, cls, [given[name] for name in names])


def from_iterable(flow: Flow, cls: Known, source: Symbol) -> Symbol:
    """`cls._make(source)` and `cls(*source)`."""
    with flow.handled_by(None):
        return _of_fields(flow, cls, unpack(flow, source, len(cls.known()._fields)))


def class_attribute(flow: Flow, cls: Known, name: str) -> Symbol | None:
    """None if it is not one of the library's."""
    if name != "_make" or not purity.is_named_tuple(cls.live):
        return None
    return Callee(
        lambda arguments, named: (
            from_iterable(flow, cls, arguments[0]) if len(arguments) == 1 and not named else flow.fail(TypeError)
        )
    )


def attribute(flow: Flow, owner: NamedFields, name: str, found: object) -> Symbol | None:
    """`found` is what the class has of that name. None if it is neither a field nor one of the library's methods."""
    fields = dict(zip(owner.cls.live._fields, owner.fields.items, strict=True))

    def replace(arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        flow.require(not arguments and named.keys() <= fields.keys())
        return _of_fields(flow, owner.cls, list((fields | named).values()))

    def as_dict(arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        flow.require(not arguments and not named)
        made = new_table(flow, DICT)
        for field, item in fields.items():
            set_item(flow, made, flow.literal(field), item)
        return made

    if type(found).__name__ == "_tuplegetter" and name in fields:
        return fields[name]
    if name in ("_replace", "_asdict"):
        return Callee(replace if name == "_replace" else as_dict)
    return None
