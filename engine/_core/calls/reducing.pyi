from collections.abc import Callable, Iterator
from typing import Any, TypeVar, final

from numpy.typing import NDArray

from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import Sink

_V_co = TypeVar("_V_co", covariant=True)

@final
class Values(Iterator[_V_co]):
    def __next__(self) -> _V_co: ...
    def __contains__(self, wanted: object, /) -> bool: ...
    def to_numpy(self) -> NDArray[Any]: ...

def reduce_groups(
    groups: Groups, function: Callable[..., object], context: object, out: Sink, combining: bool, most: int = -1
) -> None: ...
