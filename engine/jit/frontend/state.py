"""State that outlasts a record: which programs have any, and their variables. `runtime/journal.pxd` has the plan.

A program keeps no state only if that is sure, even for the records that it gives up on an unusual value.
"""

import sys
from collections.abc import Iterable
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from engine.jit import purity
from engine.jit.bindings import Bindings
from engine.jit.emitting.flow import KEEPS_STATE, NO_VALUE, NONE_VALUE, Flow
from engine.jit.emitting.symbols import Data, Symbol
from engine.jit.emitting.types import OBJECT, Type
from engine.jit.runtime.lookups import INHERITED, look_up

_NAMES_A_CONTAINER = "a name stands for a list, a dict or a set"
_CHANGES_A_VALUE = "a value of unknown origin is changed"
_MAX_DEPTH = 16


def start(flow: Flow) -> None:
    if KEEPS_STATE in flow.guesses:
        flow.operate_surely("keep_state", gives=NONE_VALUE.type)


def _note(flow: Flow, fact: str) -> None:
    flow.guesses[fact] = True
    if _NAMES_A_CONTAINER in flow.guesses and _CHANGES_A_VALUE in flow.guesses:
        flow.revise(KEEPS_STATE)


def changeable(flow: Flow, container: Symbol) -> Data:
    """The container, which is about to be changed."""
    data = flow.data(container)
    if data.type.kinds == OBJECT:
        flow.revise(KEEPS_STATE)
    elif data.type.kinds & OBJECT:
        _note(flow, _CHANGES_A_VALUE)
    return data


def note_named(flow: Flow, bindings: Bindings, live: object) -> None:
    """The program reads that value by a name."""
    if KEEPS_STATE in flow.guesses:
        if type(live) is dict and ("__builtins__" in live or any(live is _own_dict(o) for o in bindings.objects)):
            flow.give_up("a dict that holds variables")
        return
    key = ("kinds within", id(live))
    kinds = flow.guesses[key] if key in flow.guesses else flow.guesses.setdefault(key, _kinds_within([live]))
    if None in kinds:  # Reading a defaultdict changes it, and an object of the user's may do anything.
        flow.revise(KEEPS_STATE)
    elif purity.MUTABLE in kinds:
        _note(flow, _NAMES_A_CONTAINER)


def _kinds_within(objects: Iterable[Any]) -> set[str | None]:
    kinds: set[str | None] = set()
    level = list(objects)
    for _ in range(_MAX_DEPTH):
        by_class = {cls: purity.kind_of(cls) or purity.kind_of_named_tuple(cls) for cls in set(map(type, level))}
        kinds.update(by_class.values())
        holders = {cls for cls, kind in by_class.items() if kind in (purity.HOLDER, purity.MUTABLE)}
        if None in kinds or not holders:
            return kinds
        distinct = {id(each): each for each in level if type(each) in holders}
        level = [part for each in distinct.values() for part in purity.parts_of(each)]
    return {None}


def _own_dict(owner: object) -> object:
    found = look_up(INHERITED, type(owner), "__dict__")
    return found.__get__(owner) if isinstance(found, GetSetDescriptorType | MemberDescriptorType) else None


class Variable:
    """A global, a cell or an attribute. `space` says which, and `holder` is the binding of what it lies in.

    Two names may lead to one holder, so once a name is assigned, all of that name and space are read as variables.
    """

    def __init__(self, flow: Flow, space: str, name: str) -> None:
        self._flow, self._name, self._key = flow, sys.intern(name), ("assigned", space, name)

    @property
    def is_assigned(self) -> bool:
        return self._key in self._flow.guesses

    def _place(self, holder: int) -> tuple[Data, Data]:
        return self._flow.bound(holder, Type(OBJECT), None), self._flow.literal_object(self._name)

    def read(self, holder: int) -> Data:
        return self._flow.operate_surely("read_variable", *self._place(holder))

    def write(self, holder: int, value: Symbol) -> None:
        flow = self._flow
        if value is NO_VALUE:
            flow.give_up(f"deleting `{self._name}`")
        flow.revise(self._key)
        flow.revise(KEEPS_STATE)
        flow.operate_surely("write_variable", *self._place(holder), flow.data(value), gives=NONE_VALUE.type)
