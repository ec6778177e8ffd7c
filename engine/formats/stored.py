"""Typed pairs in scratch files: what passes between stages, and what a result iterates over."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from engine._core.shuffle.runs import SegmentWriter
from engine._core.shuffle.stored_pairs import StoredPairs
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.formats.file_output import FileOutputFormat
from engine.formats.input import InputFormat, InputSplit, RecordReader
from engine.formats.output import OutputTask, RecordWriter, SinkWriter


class StoredOutputFormat(FileOutputFormat):
    joinable = __mrengine_native__ = True

    def writer(self, task: OutputTask) -> RecordWriter:
        stream = self.open(task)
        return SinkWriter(SegmentWriter(task.meter, stream.write), stream)


class StoredSplit(InputSplit):
    def __init__(self, file: str, start: int, length: int) -> None:
        super().__init__(None, start, length)  # It has no path, since a scratch file's would tell the user nothing.
        self.file = file


class StoredInputFormat(InputFormat[Any, Any]):
    __mrengine_native__ = packs_splits = True

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[StoredSplit]:
        for file in map(os.fspath, inputs):
            size = os.path.getsize(file)
            pairs = StoredPairs(file, 0, size)
            start = 0
            while start < size:
                end = pairs.skip_to(start + split_size) if size - start > split_size else size
                yield StoredSplit(file, start, end - start)
                start = end

    def reader(self, split: StoredSplit, context: Context) -> RecordReader[Any, Any]:
        return _Reader(split)


class _Reader(RecordReader[Any, Any]):
    def __init__(self, split: StoredSplit) -> None:
        self._split = split
        self._pairs = StoredPairs(split.file, split.start, split.start + split.length)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._pairs

    def feed(self, sink: Sink) -> None:
        self._pairs.feed(sink)

    @property  # type: ignore[misc]
    def progress(self) -> float:
        return (self._pairs.position - self._split.start) / self._split.length
