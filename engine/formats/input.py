"""The interfaces of input: from any source, files or not."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, Self

from engine._core.calls.mapping import feed_pairs
from engine._core.sinks.sink import Sink
from engine.context import Context, Counters
from engine.mapper import K_co, V_co


class InputSplit:
    """A part of the input that one mapper reads. Any picklable object can serve in its place.

    path: what names it in error messages. Default: None.
    start: where it starts, for the reader's own use. Default: 0.
    length: its size in bytes, for sharing out the work. Default: 0.
    """

    def __init__(self, path: str | None = None, start: int = 0, length: int = 0) -> None:
        self.path = path
        self.start = start
        self.length = length


class RecordReader(ABC, Generic[K_co, V_co]):
    """The records of one split, which can be read once. `InputFormat.reader` may return one.

    A subclass defines `__iter__`, which yields (key, value) records. It may define `close`, and set `progress` as it
    reads.
    """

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
        """Free what the reader holds. The engine calls this when the split is done, also after an error."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class InputFormat(ABC, Generic[K_co, V_co]):
    """The base of input formats. It cuts the input into splits, and reads the records of each.

    A subclass defines `splits` and `reader`, and an object of it is a job's `input_format=`. To read files, subclass
    `engine.formats.FileInputFormat`, which makes the splits for you.
    """

    __mrengine_native__ = False
    """Whether its reader runs no Python code per record."""
    packs_splits = False
    """Whether a split's `length` tells how much work it is, so that short ones may share a task."""

    @abstractmethod
    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[Any]:
        """Return the splits in input order, as picklable objects.

        `inputs` is the list of what the job's `run` was given. The splits may depend only on that and on `split_size`,
        which is the wanted size in bytes.
        """

    @abstractmethod
    def reader(self, split: Any, context: Context) -> Iterable[tuple[K_co, V_co]]:
        """Return a split's (key, value) records, as a RecordReader or any iterable. This method may be a generator."""

    def check_whole_input(self, counters: Counters) -> None:
        """Raise for a fault that no one split shows. This gets the stage's counters once all has been read."""


class Input(NamedTuple):
    """An input with a format or a mapper of its own, as in `job.run([Input("a.csv", CsvInputFormat()), "b.txt"])`.

    path: a path, a glob or a URL, or a list of them.
    format: how to read it. Default: the job's input format.
    mapper: what maps its records. Default: the job's mapper.
    """

    path: Any
    format: InputFormat[Any, Any] | None = None
    mapper: Any = None
