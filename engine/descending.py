"""The wrapper that reverses an order."""

from typing import Any, Generic, TypeVar

T_co = TypeVar("T_co", covariant=True)


class Descending(Generic[T_co]):
    """Makes a key, or a field of one, sort in reverse, as in `yield (shop, Descending(cents)), item`.

    A reducer gets the wrapper back, with the wrapped object as its `value`. Output shows only that value.
    """

    __slots__ = ("value",)

    def __init__(self, value: T_co) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Descending) and bool(self.value == other.value)

    def __lt__(self, other: "Descending[Any]") -> bool:
        return bool(other.value < self.value) if isinstance(other, Descending) else NotImplemented

    def __hash__(self) -> int:
        return hash((Descending, self.value))

    def __repr__(self) -> str:
        return f"Descending({self.value!r})"
