"""The interfaces of input: from any source, files or not."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, Self

from engine._core.calls.mapping import feed_pairs
from engine._core.sinks.sink import Sink
from engine.context import Context, Counters
from engine.mapper import K_co, V_co


class InputSplit:
    """A part of the input that one mapper reads. Any picklable object can serve.

    `length` is its size in bytes, for sharing out the work. `path` names it in error messages.
    """

    def __init__(self, path: str | None = None, start: int = 0, length: int = 0) -> None:
        self.path = path
        self.start = start
        self.length = length


class RecordReader(ABC, Generic[K_co, V_co]):
    """The records of one split, which can be read once."""

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[K_co, V_co]]: ...

    @property
    def progress(self) -> float:
        """The share of the split that has been read, from 0 to 1."""
        return float(vars(self).get("progress", 0.0))

    @progress.setter
    def progress(self, share: float) -> None:
        vars(self)["progress"] = share

    def feed(self, sink: Sink) -> None:
        """Put every record into the sink, and count them. Native readers do so in batches."""
        feed_pairs(self, sink)

    def close(self) -> None:
        """Called when the split is done, also after an error."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class InputFormat(ABC, Generic[K_co, V_co]):
    """Cuts the input into splits, and reads the records of each."""

    __mrengine_native__ = False
    """Whether its reader runs no Python code per record."""
    packs_splits = False
    """Whether a split's `length` tells how much work it is, so that short ones may share a task."""

    @abstractmethod
    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[Any]:
        """The splits in input order. They may depend only on the inputs and on `split_size`, in bytes."""

    @abstractmethod
    def reader(self, split: Any, context: Context) -> Iterable[tuple[K_co, V_co]]:
        """A RecordReader, or any iterable of (key, value) records. This method may be a generator."""

    def check_whole_input(self, counters: Counters) -> None:
        """Raise for a fault that no one split shows. It is called with the stage's counters, if all was read."""


class Input(NamedTuple):
    """An input, or a list of them, with a format or a mapper other than the job's."""

    path: Any
    format: InputFormat[Any, Any] | None = None
    mapper: Any = None
