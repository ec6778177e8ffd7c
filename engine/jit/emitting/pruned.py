"""Values of which only the parts that the code uses are built, such as parsed JSON."""

from abc import ABC, abstractmethod
from typing import Any, Self

from engine.jit.emitting.ir import Condition, Operand
from engine.jit.emitting.symbols import Data, Indexed, Symbol


class Pruned(Data, ABC):
    """The methods below emit a use and note it in `selection`, which the runtime reads once all uses are known.

    Any other use has to read `word`, and that selects the whole value. So no use can meet a part that was left out.
    The methods that return None leave the use to the usual code.
    """

    def __init__(self, bare: Data, selection: Any) -> None:
        self.type, self.head, self.constant = bare.type, bare.head, None
        self.bare, self.selection = bare, selection

    @property
    def word(self) -> Operand:  # type: ignore[override]
        self.selection.is_whole = True
        return self.bare.word

    @abstractmethod
    def around(self, bare: Data) -> Self:
        """A value that is either this one or one that is whole."""

    @abstractmethod
    def truth(self) -> Condition: ...

    @abstractmethod
    def get_type(self) -> Symbol: ...

    @abstractmethod
    def get_item(self, index: Symbol) -> Symbol | None: ...

    @abstractmethod
    def contains(self, item: Symbol) -> Symbol | None: ...

    @abstractmethod
    def as_indexed(self, in_any_order: bool) -> Indexed | None: ...

    @abstractmethod
    def check_method(self, name: str) -> bool:
        """Raise if the value has no such method. Returns false if that is left to the usual code."""

    @abstractmethod
    def call_method(self, name: str, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol | None: ...


def only_pruned(symbols: list[Symbol]) -> Pruned | None:
    """Where paths meet, the pruned one of these values, if the others have the same selection or are plain."""
    found = {id(each.selection): each for each in symbols if isinstance(each, Pruned)}
    return next(iter(found.values())) if len(found) == 1 and all(isinstance(each, Data) for each in symbols) else None
