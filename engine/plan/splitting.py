"""From a stage's inputs to split groups: the splits that one copy of a mapper function reads in a row.

It lists files and may look at their starts, but reads no records. Nothing here depends on the machine.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from engine.errors import blaming
from engine.formats.file_input import Cutter, FileInputFormat
from engine.formats.file_split import FileSplit, StreamChunk
from engine.formats.input import InputFormat
from engine.plan.plan import StagePlan

_WANTED_SPLITS = 64
_MIN_SPLIT, _SHORT_SPLIT, _USUAL_SPLIT, MAX_SPLIT = 256 << 10, 6 << 20, 32 << 20, 64 << 20
_USUAL_COMPRESSION = 4
_COST_OF_A_FILE = 1024


class SplitGroup(list[tuple[int, Any]]):
    """Splits, each with the number of its source. Its `place` in the input tells it from a group of equal splits."""

    def __init__(self, entries: Iterable[tuple[int, Any]], *place: int) -> None:
        super().__init__(entries)
        self.place = place


class Stream(NamedTuple):
    """A split that is cut into chunks while it is read."""

    source: int
    split: FileSplit
    cutter: Cutter | None
    number: int = 0
    """This is its place among the input's groups and streams."""


SplitSequence = list[SplitGroup | Stream]
"""Some of the input, in order."""


class Splitting(NamedTuple):
    """A stage's input, cut up."""

    work: SplitSequence
    total: int
    is_measured: bool
    """Whether `total` tells how much work there is."""

    @property
    def expected_bytes(self) -> int:
        """A guess at how much the mappers will get."""
        return self.total if self.is_measured else _USUAL_COMPRESSION * self.total

    def has_streams(self) -> bool:
        return any(getattr(split, "is_stream", False) for split in self._splits())

    def _splits(self) -> Iterator[Any]:
        for item in self.work:
            yield from [item.split] if isinstance(item, Stream) else [split for _, split in item]

    def limit_windows(self, memory: int, workers: int) -> None:
        """Share out the memory for decompressors. Each worker reads a group, but Streams are read one at a time."""
        share = memory // max(1, min(workers, len(self.work)))
        for item in self.work:
            if isinstance(item, Stream):
                item.split.max_window = memory
            else:
                for _, split in item:
                    if isinstance(split, FileSplit) and split.whole:
                        split.max_window = share

    def paths(self) -> Iterator[str]:
        return (split.path for split in self._splits() if isinstance(split, FileSplit))


def weight(split: Any) -> int:
    """A split's share of the work, in bytes."""
    if type(split) is FileSplit:  # There may be very many of these.
        return split.length + 1
    return int(getattr(split, "stored_length", getattr(split, "length", 0))) + (not isinstance(split, StreamChunk))


def split_inputs(plan: StagePlan, paths_of_sources: Sequence[list[Any]], split_size: int | None) -> Splitting:
    """Cut long files into splits, and put short neighbours into groups.

    1. List the whole files, and choose a split size from their total unless one is given.
    2. Cut the files that are longer than that, where their format allows it.
    3. Go through the splits in order. Each becomes a Stream, joins the last group if it has room, or starts a new one.
    """
    inputs = [(source.format, paths) for source, paths in zip(plan.sources, paths_of_sources, strict=True)]
    short, may_group = plan.has_short_splits, not plan.has_part_per_task

    def splits_at(index: int, size: int, wholes: list[Any] | None = None) -> list[Any]:
        format, paths = inputs[index]
        with blaming("input format"):
            if wholes and isinstance(format, FileInputFormat) and type(format).splits is FileInputFormat.splits:
                return [split for whole in wholes for split in format.splits_of(whole, size)]
            return list(format.splits(paths, size if format.packs_splits or split_size else _USUAL_SPLIT))

    splits = [splits_at(index, split_size or 1 << 62) for index in range(len(inputs))]
    weights = [list(map(weight, some)) for some in splits]
    total = sum(map(sum, weights))
    size = split_size or max(_MIN_SPLIT, min(total // _WANTED_SPLITS, _SHORT_SPLIT if short else MAX_SPLIT))
    for index, (format, _) in enumerate(inputs):
        if not split_size and format.packs_splits and max(weights[index], default=0) > size + 1:
            splits[index] = splits_at(index, size, splits[index])
            weights[index] = list(map(weight, splits[index]))

    work: SplitSequence = []
    room, large = 0, split_size or max(_MIN_SPLIT, total // 8)
    for index, (format, _) in enumerate(inputs):
        for split, split_weight in zip(splits[index], weights[index], strict=True):
            cost = split_weight + _COST_OF_A_FILE
            if stream := _as_stream(index, format, split, large):
                work.append(stream._replace(number=len(work)))
                room = 0
            elif may_group and format.packs_splits and cost <= room and isinstance(work[-1], list):
                work[-1].append((index, split))
                room -= cost
            else:
                work.append(SplitGroup([(index, split)], len(work)))
                room = size - cost if format.packs_splits else 0
    piped = any(isinstance(item, Stream) and item.split.file_size is None for item in work)
    total = sum(map(sum, weights))
    return Splitting(work, 0 if piped else total, not piped and all(format.packs_splits for format, _ in inputs))


def _as_stream(index: int, format: InputFormat[Any, Any], split: Any, large: int) -> Stream | None:
    """A pipe is always read by the driver. A compressed file is cut only if it would keep the other cores idle."""
    large = large if format.packs_splits else 0
    if not (isinstance(split, FileSplit) and (split.file_size is None or split.length > large) and split.is_stream):
        return None
    cutter = (
        format.stream_cutter(split) if isinstance(format, FileInputFormat) and format.splittable(split.path) else None
    )
    return Stream(index, split, cutter) if cutter or split.file_size is None else None
