"""The interfaces of output: to any place, files or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

from engine._core.base.meter import Meter, Phase
from engine._core.sinks.sink import CallingSink, NullSink, Sink


class OutputTask:
    """One attempt at one part of the output. The engine makes it and passes it to `OutputFormat.writer`.

    name: the name of the part's file, such as `part-00000`.
    partition: the part's number, from 0.
    piece: 0, unless the format is `joinable` and this is a later piece of the part.
    attempt: how many earlier attempts the task has had.
    note: anything picklable that the writer leaves for the format's `commit`. Default: None.

    `meter` and `opener` are the engine's own.
    """

    def __init__(
        self, name: str, partition: int, piece: int, attempt: int, meter: Meter, opener: Callable[[str], BinaryIO]
    ) -> None:
        self.name = name
        self.partition = partition
        self.piece = piece
        self.attempt = attempt
        self.meter = meter
        self.note: Any = None
        self._opener = opener

    def open(self, extension: str = "") -> BinaryIO:
        """Open the part's file for bytes, with `extension` after its name. It appears only if the job succeeds."""
        return self._opener(self.name + extension)

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in ("name", "partition", "piece", "attempt", "note")}


class RecordWriter(ABC):
    """Takes the pairs of one part. `OutputFormat.writer` returns one, or any object with `write` and `close`."""

    sink: Sink | None = None
    """A native writer's sink, into which the task puts the pairs in place of calling `write`."""

    @abstractmethod
    def write(self, key: Any, value: Any) -> None:
        """Write one pair. The engine calls this for each pair of the part, in order."""

    def close(self) -> None:  # noqa: B027
        """Finish the part. The engine calls this after the last pair, unless the task failed."""


class SinkWriter(RecordWriter):
    """A native writer: a sink, and the stream that it writes to."""

    sink: Sink

    def __init__(self, sink: Sink, stream: BinaryIO | None = None) -> None:
        self.sink = sink
        self._stream = stream

    def write(self, key: Any, value: Any) -> None:
        self.sink.put(key, value)

    def close(self) -> None:
        self.sink.close()
        if self._stream is not None:
            self._stream.close()


class OutputFormat(ABC):
    """The base of output formats. An object of a subclass is a job's `output_format=`.

    A subclass defines `writer`, which runs in the tasks, and may define `commit` and `abort`, which run in the calling
    process. To write files, subclass `engine.formats.FileOutputFormat`. It may also set these:

    retry_safe: whether a task may run again after an attempt died halfway. Default: False.
    joinable: whether a part may be written in pieces, on all cores, and joined end to end. Default: False.
    """

    retry_safe = False
    joinable = False
    __mrengine_native__ = False
    """Whether its writer runs no Python code per pair."""
    marks_success = True
    """Whether the output folder gets a `_SUCCESS` file."""
    part_per_split = False
    """Whether a map-only job writes a part for each split, as Hadoop does, in place of one in all."""

    @abstractmethod
    def writer(self, task: OutputTask) -> RecordWriter:
        """Return the RecordWriter for the part that `task`, an OutputTask, describes."""

    def commit(self, tasks: Sequence[OutputTask]) -> None:  # noqa: B027
        """Finish the output. This is called once when all tasks have succeeded, with the OutputTask of each."""

    def abort(self) -> None:  # noqa: B027
        """Undo what the writers did. This is called once if the job fails."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # What held for an inherited writer may not hold for a new one, even if that comes from a mixin.
        nearest = next(vars(kind) for kind in cls.__mro__ if vars(kind).keys() & {"writer", "joinable"})
        if "joinable" not in nearest:
            cls.joinable = False


class NullOutputFormat(OutputFormat):
    """Writes nothing, for jobs that are run for their counters."""

    retry_safe = joinable = __mrengine_native__ = True

    def writer(self, task: OutputTask) -> RecordWriter:
        return SinkWriter(NullSink(task.meter))


def sink_of(writer: RecordWriter, meter: Meter) -> Sink:
    sink = getattr(writer, "sink", None)
    return sink if isinstance(sink, Sink) else CallingSink(meter, writer.write, Phase.WRITING)
