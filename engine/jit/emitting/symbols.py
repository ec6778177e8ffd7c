"""What an expression evaluates to while it is being compiled."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

from engine.jit.emitting.ir import Operand
from engine.jit.emitting.types import SIZED, ZONED, Type

UNKNOWN: Any = object()
ALL_FIELDS = 1 << 32


class Symbol:
    """Only `Data` exists when the code runs. The other kinds are used up by the compiler."""

    def known(self) -> Any:
        """Its value if that is fixed at compile time, or UNKNOWN. The program then depends on that value."""
        return UNKNOWN


class Data(Symbol):
    """A value in two registers, as runtime/tagged.pxd lays it out."""

    live_class: type | None = None
    """The class of an OBJECT that a name of the user's stands for."""

    def __init__(self, type: Type, head: Operand, word: Operand, constant: Callable[[], Any] | None = None) -> None:
        has_one_head = type.kinds.bit_count() == 1 and not type.kinds & (SIZED | ZONED)
        self.type, self.word, self.constant = type, word, constant
        self.head = type.kinds.bit_length() - 1 if has_one_head else head

    def known(self) -> Any:
        return UNKNOWN if self.constant is None else self.constant()


class Tuple(Symbol):
    """A tuple whose items are still apart."""

    def __init__(self, items: list[Symbol]) -> None:
        self.items = items

    def known(self) -> Any:
        items = tuple(item.known() for item in self.items)
        return UNKNOWN if any(item is UNKNOWN for item in items) else items


Body: TypeAlias = Callable[[Symbol], object]
"""Emits the code for one item of a loop."""


class Indexed(Symbol):
    """A sequence that is never built. `count` and `item` emit the code that gives its length and one of its items."""

    def __init__(self, count: Callable[[], Operand], item: Callable[[Operand], Symbol]) -> None:
        self.count, self.item = count, item


class Fields(Indexed):
    """The list that `split` gives, as positions in its text. It can only be read.

    If the code does anything else with it, the guess named `site` is revised, and the next pass makes a real list.
    """

    def __init__(self, site: Hashable, type: Type, size: Operand, item: Callable[[Operand], Symbol]) -> None:
        super().__init__(lambda: self.count_up_to(ALL_FIELDS), item)
        self.site, self.type, self.size = site, type, size
        self.reach = 1
        """How many of the first fields the code can tell anything of. The search for separators stops there."""

    def count_up_to(self, reach: int) -> Operand:
        """The number of fields; or if there are more than `reach`, any number from there up to it."""
        self.reach = max(self.reach, min(reach, ALL_FIELDS))
        return self.size


class View(Symbol):
    """The keys (0), values (1) or items (2) of a dict."""

    def __init__(self, table: Data, part: int) -> None:
        self.table, self.part = table, part


class Lazy(Symbol):
    """An iterator, such as a generator. It can be used once, while `token` is among the variables."""

    def __init__(
        self, token: Hashable, run: Callable[[Body], object], step: Callable[[Any], Symbol] | None = None
    ) -> None:
        self.token, self.run = token, run
        self.step = step
        """Emits the code that gives one more item, or jumps to the label. A generator has none."""


Call: TypeAlias = Callable[[list[Symbol], dict[str, Symbol]], Symbol]


class Callee(Symbol):
    """A function. `call` emits its code, given the arguments by place and by name."""

    def __init__(self, call: Call, gives_a_constant: Callable[[], bool] = bool) -> None:
        self.call = call
        self.gives_a_constant = gives_a_constant
        """Whether it takes no arguments, and does nothing but build an equal value each time."""


class Known(Callee):
    """A live object that is not data, such as a module, a function, a class or `self`."""

    def __init__(self, call: Call, binding: int, live: Any, pin: Callable[[], Any]) -> None:
        super().__init__(call)
        self.binding, self.live, self._pin = binding, live, pin

    def known(self) -> Any:
        return self._pin()


class NamedFields(Symbol):
    """A named tuple whose fields are still apart. `build` emits the code that makes Python's object."""

    def __init__(self, cls: Known, fields: Tuple, build: Callable[[], Data]) -> None:
        self.cls, self.fields, self.build = cls, fields, build
