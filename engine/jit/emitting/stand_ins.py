"""Objects of the library's that compiled code keeps in a cheaper form, such as a match of a regular expression."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from engine.jit.emitting.symbols import Data, Symbol

Flow: TypeAlias = Any  # The module of that class imports this one.


class StandIn(Symbol, ABC):
    """It stands for None, or for an object that is true. Only its own operations may be given `held`.

    Any use that it does not define gets the real object. The methods that return None leave the use to that.
    """

    def __init__(self, held: Data) -> None:
        self.held = held

    @abstractmethod
    def as_data(self, flow: Flow) -> Data:
        """The real object."""

    @abstractmethod
    def get_item(self, flow: Flow, index: Symbol) -> Symbol: ...

    def get_slice(self, flow: Flow, bounds: slice) -> Symbol | None:
        """The bounds are constants."""
        return None

    @abstractmethod
    def attribute(self, flow: Flow, name: str, only_checks: bool) -> Symbol | None: ...

    @abstractmethod
    def call_method(
        self, flow: Flow, name: str, arguments: list[Symbol], named: dict[str, Symbol]
    ) -> Symbol | None: ...
