"""What the names outside a function stand for: globals, closures, modules, classes, `self` and the context."""

from collections.abc import Callable
from enum import Enum
from functools import partial
from inspect import signature
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from engine.context import Context
from engine.jit import purity
from engine.jit.bindings import Bindings
from engine.jit.emitting.flow import NONE_VALUE, Flow, integer
from engine.jit.emitting.symbols import Call, Callee, Data, Known, NamedFields, Symbol, Tuple
from engine.jit.emitting.types import ANY, KIND_OF_CLASS, OBJECT, Type, kind_of, type_of_sample
from engine.jit.frontend import named_tuples, state
from engine.jit.frontend.builtins import COMPILED, RESULT_TYPES, STARRED
from engine.jit.frontend.iteration import readable
from engine.jit.frontend.libraries import load_part_for
from engine.jit.frontend.methods import call_method
from engine.jit.frontend.operators import call_python
from engine.jit.frontend.pure_calls import call_pure
from engine.jit.runtime.lookups import FIELD, INHERITED, ITEM, MISSING, OWN, TYPE, look_up

_ATTRIBUTE_HOOKS = ("getattribute", "setattr")
_PLAIN_ACCESS = [
    getattr(cls, f"__{hook}__") for cls in (object, tuple, str, int, SimpleNamespace) for hook in _ATTRIBUTE_HOOKS
]
Inliner = Callable[[Known, list[Symbol], dict[str, Symbol]], Symbol]


class Names:
    """Each look-up is noted in `bindings`, so that the sink can tell when the program no longer holds."""

    def __init__(self, flow: Flow, bindings: Bindings, inline: Inliner, is_set_up: bool) -> None:
        """Unless `is_set_up`, an attribute that is missing is taken for one that `setup` will make."""
        self._flow, self.bindings, self._inline, self._is_set_up = flow, bindings, inline, is_set_up

    def symbol(self, binding: int, name: object = "") -> Symbol:
        flow, live = self._flow, self.bindings.objects[binding]
        pin = partial(self.bindings.pin, binding)
        if live is MISSING:
            if not self._is_set_up:
                return Data(ANY, "%value.head", "%value.word")
            flow.give_up(f"the missing name `{name}`")
        if live is None:
            return NONE_VALUE
        if isinstance(live, type) or not (purity.kind_of(type(live)) or type(live).__name__ == "defaultdict"):
            known: Known = Known(lambda arguments, named: self._call(known, arguments, named), binding, live, pin)
            return known
        state.note_named(flow, self.bindings, live)
        if type(live) is tuple:
            return flow.bound(binding, type_of_sample(live), pin)
        data = flow.bound(binding, Type(kind_of(live)), pin)
        data.live_class = type(live) if data.type.kinds == OBJECT else None
        return data

    def look_up(self, how: int, owner: int, name: object) -> Symbol:
        return self.symbol(self.bindings.follow(how, owner, name), name)

    def attribute(self, owner: Known, name: str) -> Symbol:
        """Python's rules for `owner.name`, where they run no code but a property's."""
        flow, bindings, live = self._flow, self.bindings, owner.live
        if isinstance(live, Context) and name in ("increment", "write"):
            return Callee(self._emitter_call(name, self._increment if name == "increment" else self._write))
        if isinstance(live, ModuleType):
            if (variable := state.Variable(flow, "global", name)).is_assigned:
                return variable.read(bindings.follow(FIELD, owner.binding, "__dict__"))
            return self.look_up(OWN, owner.binding, name)
        if isinstance(live, type):
            return self._class_attribute(owner, name)
        cls = bindings.follow(TYPE, owner.binding, None)
        if bindings.objects[bindings.follow(INHERITED, cls, "__getattribute__")] not in _PLAIN_ACCESS:
            flow.give_up(f"an attribute of a {type(live).__name__}")
        inherited = bindings.follow(INHERITED, cls, name)
        found = bindings.objects[inherited]
        variable = state.Variable(flow, "attribute", name)
        if variable.is_assigned and (holder := self._holder(owner, found)) is not None:
            return variable.read(holder)
        if isinstance(found, MemberDescriptorType) or type(found).__name__ == "_tuplegetter":
            return self.look_up(FIELD, owner.binding, name)
        if type(found) is property:
            return self._as_callee(self.look_up(FIELD, inherited, "fget")).call([owner], {})
        own = bindings.follow(OWN, owner.binding, name)
        if found is MISSING or (bindings.objects[own] is not MISSING and not hasattr(type(found), "__set__")):
            return self.symbol(own, name)
        return self.member(inherited, name, owner, cls)

    def field(self, owner: NamedFields, name: str) -> Symbol:
        """`owner.name`, for a named tuple."""
        binding = self.bindings.follow(INHERITED, owner.cls.binding, name)
        found = self.bindings.objects[binding]
        if type(found) is property:
            return self._as_callee(self.look_up(FIELD, binding, "fget")).call([owner], {})
        symbol = named_tuples.attribute(self._flow, owner, name, found)
        return symbol or self.member(binding, name, owner, owner.cls.binding)

    def _holder(self, owner: Known, inherited: object) -> int | None:
        """What an attribute lies in, given what the class has of that name. None if it has a descriptor."""
        if isinstance(inherited, MemberDescriptorType):
            return owner.binding if "__slots__" in vars(inherited.__objclass__) else None
        if hasattr(type(inherited), "__set__") or not type(owner.live).__dictoffset__:
            return None
        holder = self.bindings.follow(FIELD, owner.binding, "__dict__")
        return holder if type(self.bindings.objects[holder]) is dict else None

    def assign_attribute(self, owner: Symbol, name: str, value: Symbol) -> None:
        flow, bindings = self._flow, self.bindings
        if isinstance(owner, Known) and not isinstance(owner.live, type | ModuleType | Context | FunctionType):
            cls = bindings.follow(TYPE, owner.binding, None)
            hooks = [bindings.objects[bindings.follow(INHERITED, cls, f"__{each}__")] for each in _ATTRIBUTE_HOOKS]
            inherited = bindings.follow(INHERITED, cls, name)
            if all(hook in _PLAIN_ACCESS for hook in hooks):
                if type(bindings.objects[inherited]) is property:
                    self._as_callee(self.look_up(FIELD, inherited, "fset")).call([owner, value], {})
                    return
                if (holder := self._holder(owner, bindings.objects[inherited])) is not None:
                    state.Variable(flow, "attribute", name).write(holder, value)
                    return
        flow.give_up(f"an assignment to the attribute `{name}` of anything but a plain object with a name")

    def starred_call(self, callee: Known) -> Callable[[Symbol], Symbol] | None:
        """What emits `callee(*source)` for a source of any length, if there is such a thing."""
        load_part_for(callee.live)
        if purity.is_named_tuple(callee.live):
            return partial(named_tuples.from_iterable, self._flow, callee)
        return partial(STARRED[id(callee.known())], self._flow) if id(callee.live) in STARRED else None

    def _class_attribute(self, owner: Known, name: str) -> Symbol:
        flow, cls = self._flow, owner.live
        load_part_for(cls)
        entry = look_up(INHERITED, cls, name)
        if id(entry) in COMPILED and type(entry) is ClassMethodDescriptorType and entry.__objclass__ is owner.known():
            return Callee(self._emitter_call(name, partial(COMPILED[id(entry)], flow)))
        if made := named_tuples.class_attribute(flow, owner, name):
            return made
        if purity.kind_of(cls) is None:
            if name == "__name__":
                return self.look_up(FIELD, owner.binding, name)
            if issubclass(cls, Enum) and name in owner.known().__members__:
                return self.look_up(FIELD, owner.binding, name)
            if not _reads_attributes_plainly(type(cls)) or hasattr(type(cls), name):
                flow.give_up(f"the attribute `{name}` of a class")
            return self.member(self.bindings.follow(INHERITED, owner.binding, name), name, None, owner.binding)
        found = getattr(owner.known(), name, MISSING)
        if isinstance(found, MethodDescriptorType):
            return Callee(partial(self._call_descriptor, found))
        if callable(found) and purity.is_pure_method(cls, name):
            return Callee(partial(call_pure, flow, found))
        return flow.literal(found) if purity.kind_of(type(found)) else flow.give_up(f"`{cls.__name__}.{name}`")

    def member(self, binding: int, name: str, instance: Symbol | None, cls: int) -> Symbol:
        """What an entry of a class gives when it is read through the class, or through an instance."""
        found = self.bindings.objects[binding]
        if type(found) in (staticmethod, classmethod):
            instance = self.symbol(cls) if type(found) is classmethod else None
            binding = self.bindings.follow(FIELD, binding, "__func__")
        elif type(found) is not FunctionType and hasattr(type(found), "__get__"):
            self._flow.give_up(f"the {type(found).__name__} `{name}`")
        elif type(found) is not FunctionType:
            instance = None
        function = self.symbol(binding, name)
        if instance is None:
            return function
        return Callee(lambda arguments, named: self._as_callee(function).call([instance, *arguments], named))

    def _as_callee(self, symbol: Symbol) -> Callee:
        return symbol if isinstance(symbol, Callee) else self._flow.give_up("a call of a value")

    def _call(self, callee: Known, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        flow, live, binding = self._flow, callee.live, callee.binding
        load_part_for(live)
        if id(live) in COMPILED and _accepts(COMPILED[id(live)], [flow, *arguments], named):
            return COMPILED[id(callee.known())](flow, *arguments, **named)
        if purity.is_named_tuple(live):
            return named_tuples.construct(flow, callee, arguments, named)
        if purity.is_pure_function(live):
            return call_pure(flow, callee.known(), arguments, named, RESULT_TYPES.get(id(live), ANY))
        if type(live) is FunctionType:
            return self._inline(callee, arguments, named)
        if type(live) is MethodType:
            function, instance = (self.look_up(FIELD, binding, name) for name in ("__func__", "__self__"))
            return self._as_callee(function).call([instance, *arguments], named)
        if type(live) is partial:
            fixed, keywords = (self.bindings.follow(FIELD, binding, name) for name in ("args", "keywords"))
            first = [self.look_up(ITEM, fixed, index) for index in range(len(live.args))]
            named = {name: self.look_up(ITEM, keywords, name) for name in live.keywords} | named
            return self._as_callee(self.look_up(FIELD, binding, "func")).call([*first, *arguments], named)
        if type(live) is MethodDescriptorType:
            return self._call_descriptor(callee.known(), arguments, named)
        is_builtin = isinstance(live, BuiltinFunctionType)
        if is_builtin and isinstance(owner := self.look_up(FIELD, binding, "__self__"), Data):
            name = self.bindings.pin(self.bindings.follow(FIELD, binding, "__name__"))
            if owner is not NONE_VALUE:
                return call_method(flow, owner, name, arguments, named)
        cls = self.bindings.follow(TYPE, binding, None)
        method = self.bindings.follow(INHERITED, cls, "__call__")
        if type(self.bindings.objects[method]) is FunctionType:
            return self._as_callee(self.symbol(method)).call([callee, *arguments], named)
        flow.give_up(f"a call of `{getattr(live, '__name__', type(live).__name__)}`")

    def _call_descriptor(self, method: Any, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        """A call such as `str.lower(text)`."""
        flow = self._flow
        if method.__objclass__.__module__ == "datetime":
            return call_python(flow, method, arguments, named)
        if not arguments or method.__objclass__ not in KIND_OF_CLASS:
            flow.give_up(f"a call of `{method.__qualname__}`")
        receiver = flow.narrow(flow.data(arguments[0]), KIND_OF_CLASS[method.__objclass__])
        return call_method(flow, receiver, method.__name__, arguments[1:], named)

    def _emitter_call(self, name: str, emitter: Callable[..., Symbol]) -> Call:
        def call(arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
            if not _accepts(emitter, arguments, named):
                self._flow.give_up(f"these arguments of `{name}`")
            return emitter(*arguments, **named)

        return call

    def _increment(self, group: Symbol, name: Symbol | None = None, amount: Symbol | None = None) -> Symbol:
        flow = self._flow
        if isinstance(group, Known) and isinstance(group.live, Enum):
            if name is not None:
                amount = flow.narrow(flow.data(name), KIND_OF_CLASS[int])
            member = group.known()
            group, name = flow.literal(type(member).__name__), flow.literal(member._name_)
        names = readable(flow, Tuple([group, name or NONE_VALUE]))
        return flow.operate_surely("increment", names, flow.data(amount or integer(1)), gives=NONE_VALUE.type)

    def _write(self, output_name: Symbol, key: Symbol, value: Symbol) -> Symbol:
        flow = self._flow
        arguments = readable(flow, Tuple([output_name, key, value]))
        return flow.operate_surely("write", arguments, flow.literal(flow.handler is not None), gives=NONE_VALUE.type)


def _reads_attributes_plainly(metaclass: Any) -> bool:
    return metaclass.__getattribute__ is type.__getattribute__


def _accepts(emitter: Callable[..., Symbol], arguments: list[Any], named: dict[str, Symbol]) -> bool:
    try:
        signature(emitter).bind(*arguments, **named)
    except TypeError:
        return False
    return True
