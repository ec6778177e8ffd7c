"""Cuts the runs into ranges of keys, one for each reduce task."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

from engine._core.order import partition_start
from engine._core.runs import RunIndex
from engine.runtime.runs import Run, Slice
from engine.runtime.stage import Shuffle

_SAMPLES_PER_RANGE = 8
_GOLDEN_RATIO = 0.6180339887498949


class KeyRange(NamedTuple):
    partition: int
    piece: int
    slices: list[Slice]
    shared: int


def key_ranges(runs: Sequence[Run], shuffle: Shuffle, size: int | None) -> Iterator[KeyRange]:
    """In output order: one for each partition, or with a `size`, as many as give about that many bytes each."""
    partitions = shuffle.partitions
    if partitions == 1 and (size is None or sum(run.size for run in runs) <= size):
        yield KeyRange(0, 0, [run.whole for run in runs], 0)
        return
    indexes = [run.index() for run in runs]
    bounds = {partition_start(partition, partitions) for partition in range(partitions)}
    if size is not None:
        bounds.update(_even_bounds(runs, indexes, shuffle, size))
    starts, piece = [0] * len(runs), 0
    for low, high in pairwise([*sorted(bounds), None]):
        assert low is not None
        ends = [index.end if high is None else index.find(high) for index in indexes]
        partition = int.from_bytes(low[:2]) if partitions > 1 else 0
        piece = 0 if low == partition_start(partition, partitions) else piece + 1
        slices = [(index.source, a, b) for index, a, b in zip(indexes, starts, ends, strict=True) if a < b]
        shared = sum(takewhile(bool, map(eq, low, high or b"")))
        yield KeyRange(partition, piece, slices, max(shared, 2 if partitions > 1 else 0))
        starts = ends


def _even_bounds(runs: Sequence[Run], indexes: Sequence[RunIndex], shuffle: Shuffle, size: int) -> list[bytes]:
    order, step = shuffle.order(), size / _SAMPLES_PER_RANGE
    samples = []
    for number, (run, index) in enumerate(zip(runs, indexes, strict=True)):
        # Each run starts at another offset, since similar runs would otherwise all give the same few keys.
        at = step * ((number + 1) * _GOLDEN_RATIO % 1)
        while at < run.size:
            samples.append(index.sample(at / run.size, order))
            at += step
        index.close()
    return sorted(samples)[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE]
