"""The base of formats that read files."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.formats.file_split import FileSplit
from engine.formats.input import InputFormat
from engine.mapper import K_co, V_co
from engine.storage.listing import Rules, list_files
from engine.storage.signatures import Expected
from engine.storage.trees import File

Cutter = Callable[[bytes, int], int]
"""Given a stream's next block and a position in it: the first place from there on where a record starts, or -1.

It sees each block in turn. After a cut, the next block starts at that cut.
"""


class FileInputFormat(InputFormat[K_co, V_co]):
    """Lists files, folders and globs, and cuts them into FileSplits. A subclass defines `reader`."""

    packs_splits = True
    recursive = False
    expected = Expected.RAW

    def __init__(self, *, recursive: bool = False) -> None:
        self.recursive = recursive

    def accepts(self, path: str) -> bool:
        """Whether to read this file."""
        return True

    def splittable(self, path: str) -> bool:
        """Whether the reader keeps to its split, as LineRecordReader does. If not, each file is one split."""
        return False

    def cutter(self, split: FileSplit) -> Cutter | None:
        """How to cut a splittable file that is compressed or piped into Pieces. With None it is one split."""
        return None

    def feed_many(
        self, splits: Sequence[FileSplit], first: int, sink: Sink, context: Context, begin: Callable[[int], object]
    ) -> int:
        """A shortcut past `reader`, for small files: feed some splits from `first` on, and return how many.

        Before the records of `splits[first + i]`, it flushes the sink and calls `begin(i)`.
        """
        return 0

    def files(self, inputs: Sequence[Any]) -> Iterable[File]:
        return list_files(inputs, Rules(self.accepts, self.recursive))

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[FileSplit]:
        for file in self.files(inputs):
            yield from self.splits_of(self.whole_split(file), split_size)

    def splits_of(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        if whole.length > split_size and self.splittable(whole.path) and whole.can_be_cut():
            return self.cut(whole, split_size)
        return (whole,)

    def whole_split(self, file: File) -> FileSplit:
        split = FileSplit(file.path, 0, file.size or 0, file.size)
        split.whole, split.version, split.expected = True, file.version, self.expected
        return split

    def cut(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        """The splits of a plain file that is longer than `split_size`."""
        for start in range(0, whole.length, split_size):
            yield whole.part(start, min(split_size, whole.length - start))
