"""Text with a split for every few lines."""

from collections.abc import Iterable, Sequence
from typing import Any

from engine._core.scan.scanners import pass_lines
from engine.context import Context
from engine.errors import JobError
from engine.formats.file_input import Cutter
from engine.formats.file_split import FileSplit
from engine.formats.input import RecordReader
from engine.formats.text.input import TextInputFormat
from engine.formats.text.lines import MAX_RECORD_SIZE, LineRecordReader
from engine.sizes import Size


class NLineInputFormat(TextInputFormat):
    """Gives (byte offset, line), with a split for every `n` lines of each file, so that a few slow lines use all cores.

    `n` is 1 unless given. `encoding`, `errors`, `keep_bom`, `max_record_size` and `recursive` are as for
    TextInputFormat.
    """

    __mrengine_native__ = True
    packs_splits = False
    n = 1

    def __init__(
        self,
        n: int = 1,
        *,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        keep_bom: bool = False,
        max_record_size: Size = MAX_RECORD_SIZE,
        recursive: bool = False,
    ) -> None:
        super().__init__(
            encoding=encoding, errors=errors, keep_bom=keep_bom, max_record_size=max_record_size, recursive=recursive
        )
        if not isinstance(n, int) or n < 1:
            raise JobError(f"the number of lines in a split must be a whole number of at least 1, not {n!r}")
        self.n = n

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[FileSplit]:
        """Yield a split for every `n` lines of each file, whatever `split_size` is."""
        for whole in map(self.whole_split, self.listed_files(inputs)):
            yield from self.cut_whole_file(whole, split_size) if whole.can_be_cut() else [whole]

    def cut_whole_file(self, whole: FileSplit, split_size: int) -> Iterable[FileSplit]:
        """Yield a split for every `n` lines of a plain file, which this reads to count them."""
        ends = _EveryNLines(self.n)
        start = base = 0
        with whole.open() as stream:
            while block := stream.read(1 << 20):
                at = 0
                while (at := ends.next_cut(block, at)) >= 0:
                    yield _Lines(whole.path, start, base + at - start, whole.file_size, version=whole.version)
                    start = base + at
                base += len(block)
        if start < base:
            yield _Lines(whole.path, start, base - start, whole.file_size, version=whole.version)

    def stream_cutter(self, split: FileSplit) -> Cutter | None:
        ends = _EveryNLines(self.n)
        return lambda block, min_offset: ends.next_cut(block, 0)

    def reader(self, split: FileSplit, context: Context) -> RecordReader[int, Any]:
        return (_Reader if isinstance(split, _Lines) else LineRecordReader)(split, context, self.text_options)


class _Lines(FileSplit):
    """A split that starts and ends exactly between two lines."""


class _Reader(LineRecordReader):
    def bounds(self) -> tuple[int, int, int]:
        start = self._stream.seek(self.split.start)
        return start, -1, start + self.split.length - 1


class _EveryNLines:
    """Counts line ends over the blocks of a stream."""

    def __init__(self, n: int) -> None:
        self._n = self._left = n
        self._after_cr = False

    def next_cut(self, block: bytes, at: int) -> int:
        """Return where the next group of lines starts, from `at` on, or -1 if the next block is needed."""
        if self._after_cr:
            at += block.startswith(b"\n")
            self._after_cr = False
        if self._left:
            found, at = pass_lines(block, at, self._left)
            self._left -= found
            self._after_cr = bool(found) and at == len(block) and block.endswith(b"\r")
        if self._left or self._after_cr:
            return -1
        self._left = self._n
        return at
