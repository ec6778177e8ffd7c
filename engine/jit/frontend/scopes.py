"""The variables of one call of a function, or of one comprehension."""

from collections.abc import Callable, Hashable, Iterable

from engine.jit.emitting.flow import NO_VALUE, Flow
from engine.jit.emitting.symbols import Data, Known, Symbol
from engine.jit.emitting.types import ABSENT
from engine.jit.frontend.names import Names
from engine.jit.frontend.state import Variable
from engine.jit.runtime.lookups import CELL, FIELD, GLOBAL, ITEM


class Scope:
    def __init__(
        self,
        flow: Flow,
        names: Names,
        outer: "Scope | Known",
        local_names: Iterable[str],
        global_names: Iterable[str] = (),
    ) -> None:
        """`outer` is the scope that this one is written in, or else the live function that it is a call of."""
        self._flow, self._names, self._outer = flow, names, outer
        self.function: Known = outer if isinstance(outer, Known) else outer.function
        self._globals = set(global_names)
        key = flow.unique("scope")
        self._variables: dict[str, Hashable] = {name: (key, name) for name in local_names}
        # A variable that only some paths assign is dropped where they meet, unless it is known to be read later.
        flow.variables.update({each: NO_VALUE for each in self._variables.values() if each in flow.guesses})

    def _variable(self, name: str) -> Hashable | None:
        if name in self._variables or name in self._globals or isinstance(self._outer, Known):
            return self._variables.get(name)
        return self._outer._variable(name)

    def _is_declared_global(self, name: str) -> bool:
        return name in self._globals or (isinstance(self._outer, Scope) and self._outer._is_declared_global(name))

    def _outside(self, name: str) -> tuple[Variable, Callable[[], int], Callable[[], Symbol]]:
        """A cell or a global, with what finds the binding of its holder, and what finds its value at this time."""
        function, follow = self.function.binding, self._names.bindings.follow
        free = self.function.live.__code__.co_freevars
        if name in free and not self._is_declared_global(name):
            return (
                Variable(self._flow, "cell", name),
                lambda: follow(ITEM, follow(FIELD, function, "__closure__"), free.index(name)),
                lambda: self._names.look_up(CELL, function, free.index(name)),
            )
        return (
            Variable(self._flow, "global", name),
            lambda: follow(FIELD, function, "__globals__"),
            lambda: self._names.look_up(GLOBAL, function, name),
        )

    def read(self, name: str) -> Symbol:
        flow, variable = self._flow, self._variable(name)
        if variable is None:
            outer, find_holder, find_value = self._outside(name)
            return outer.read(find_holder()) if outer.is_assigned else find_value()
        symbol = flow.variables.get(variable)
        if symbol is None:
            flow.revise(variable)
        if symbol is None or symbol is NO_VALUE:
            flow.give_up(f"`{name}`, which is unbound or holds different functions or iterators")
        if isinstance(symbol, Data) and symbol.type.kinds & ABSENT:
            return flow.narrow(symbol, ~ABSENT)
        return symbol

    def assign(self, name: str, symbol: Symbol) -> None:
        variable = self._variable(name)
        if variable is None:
            outer, find_holder, _ = self._outside(name)
            outer.write(find_holder(), symbol)
        else:
            self._flow.variables[variable] = symbol

    def close(self) -> None:
        for variable in self._variables.values():
            self._flow.variables.pop(variable, None)
