"""The base of formats that read files."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.formats.file_split import FileSplit
from engine.formats.input import InputFormat
from engine.mapper import K_co, V_co
from engine.storage.listing import ListingRules, list_files
from engine.storage.signatures import Expected
from engine.storage.trees import File

Cutter = Callable[[bytes, int], int]
"""Takes a stream's next block and an offset in it, and returns where the first record from there on starts, or -1.

It sees each block in turn. After a cut, the next block starts at that cut.
"""


class FileInputFormat(InputFormat[K_co, V_co]):
    """The base of formats that read files. It lists files, folders and globs, and cuts them into FileSplits.

    A subclass defines `reader(split, context)`, which reads `split.open()` or a `LineRecordReader`. It may define
    `accepts` and `splittable`. With `recursive=True`, folders inside input folders are read too.
    """

    packs_splits = True
    recursive = False
    expected_content = Expected.RAW

    def __init__(self, *, recursive: bool = False) -> None:
        self.recursive = recursive

    def accepts(self, path: str) -> bool:
        """Return whether to read this file. By default every file is read."""
        return True

    def splittable(self, path: str) -> bool:
        """Return whether the reader keeps to its split, as LineRecordReader does. By default each file is one split."""
        return False

    def stream_cutter(self, split: FileSplit) -> Cutter | None:
        """Return the function that cuts a splittable file that is compressed or piped. With None it is one split."""
        return None

    def feed_many(
        self, splits: Sequence[FileSplit], first: int, sink: Sink, context: Context, begin: Callable[[int], object]
    ) -> int:
        """Feed the records of some small files to `sink` without `reader`, and return how many splits that took.

        It starts at `splits[first]`. Before the records of `splits[first + i]`, it flushes the sink and calls
        `begin(i)`. By default it takes none.
        """
        return 0

    def listed_files(self, inputs: Sequence[Any]) -> Iterable[File]:
        """Return the files that the paths, globs and URLs in `inputs` name, each with its `path` and `size`."""
        return list_files(inputs, ListingRules(self.accepts, self.recursive))

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[FileSplit]:
        """Yield the splits of every file in order. Those of a splittable file have up to `split_size` bytes."""
        for file in self.listed_files(inputs):
            yield from self.splits_of(self.whole_split(file), split_size)

    def splits_of(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        """Return the splits of one file, given the split that is all of it."""
        if whole.length > split_size and self.splittable(whole.path) and whole.can_be_cut():
            return self.cut_whole_file(whole, split_size)
        return (whole,)

    def whole_split(self, file: File) -> FileSplit:
        """Return the split that is all of one listed file."""
        split = FileSplit(file.path, 0, file.size or 0, file.size)
        split.whole, split.version, split.expected = True, file.version, self.expected_content
        return split

    def cut_whole_file(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        """Yield the splits of a plain file that is longer than `split_size`."""
        for start in range(0, whole.length, split_size):
            yield whole.part(start, min(split_size, whole.length - start))
