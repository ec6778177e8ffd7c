from collections.abc import Callable, Iterator
from typing import TypeVar

from .groups import Groups
from .sink import Sink

_V_co = TypeVar("_V_co", covariant=True)

class Values(Iterator[_V_co]):
    def __next__(self) -> _V_co: ...

def reduce_groups(
    groups: Groups, function: Callable[..., object], context: object, out: Sink, combining: bool
) -> None: ...
