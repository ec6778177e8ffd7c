"""Cuts the runs into ranges of keys, one for each reduce task."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from engine._core.shuffle.order import partition_start
from engine._core.shuffle.run_index import RunIndex
from engine.plan.shuffle import Shuffle
from engine.runtime.tasks.runs import Run, Slice

_SAMPLES_PER_RANGE = 8
_GOLDEN_RATIO = 0.6180339887498949


class KeyRange(NamedTuple):
    partition: int
    piece: int
    slices: list[Slice]


class Span(NamedTuple):
    """The keys from `low` up to `high`, which the last span lacks."""

    partition: int
    piece: int
    low: bytes
    high: bytes | None

    def end_in(self, index: RunIndex) -> int:
        return index.end if self.high is None else index.find(self.high)


def key_ranges(runs: Sequence[Run], shuffle: Shuffle, size: int | None) -> Iterator[KeyRange]:
    """In output order: one for each partition, or with a `size`, as many as give about that many bytes each."""
    partitions = shuffle.partitions
    if partitions == 1 and (size is None or sum(run.size for run in runs) <= size):
        yield KeyRange(0, 0, [run.whole for run in runs])
        return
    indexes = [run.index() for run in runs]
    cuts = []
    if size is not None:
        samples = sample_keys(runs, indexes, shuffle, size / _SAMPLES_PER_RANGE)
        cuts = sorted(samples)[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE]
    starts = [0] * len(runs)
    for span in spans(partitions, cuts):
        ends = [span.end_in(index) for index in indexes]
        slices = [(index.source, a, b, span.low) for index, a, b in zip(indexes, starts, ends, strict=True) if a < b]
        yield KeyRange(span.partition, span.piece, slices)
        starts = ends


def spans(partitions: int, cuts: Iterable[bytes]) -> Iterator[Span]:
    """All the stored keys in order, parted at each partition's start and at each of the `cuts`."""
    starts = (partition_start(partition, partitions) for partition in range(partitions))
    bounds = (bound for bound, _ in groupby(merge(starts, sorted(cuts))))
    piece = 0
    for low, high in pairwise(chain(bounds, [None])):
        assert low is not None
        partition = int.from_bytes(low[:2]) if partitions > 1 else 0
        piece = 0 if low == partition_start(partition, partitions) else piece + 1
        yield Span(partition, piece, low, high)


def sample_keys(
    runs: Sequence[Run], indexes: Iterable[RunIndex], shuffle: Shuffle, step: float, first: int = 0
) -> list[bytes]:
    """A key for about every `step` bytes. The runs are numbered from `first`."""
    order = shuffle.order()
    samples = []
    for number, (run, index) in enumerate(zip(runs, indexes, strict=True), first):
        # Each run starts at another offset, since similar runs would otherwise all give the same few keys.
        at = step * ((number + 1) * _GOLDEN_RATIO % 1)
        while at < run.size:
            samples.append(index.sample(at / run.size, order))
            at += step
    return samples
