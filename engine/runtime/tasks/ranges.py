"""Samples the keys of runs, and finds the slices of the runs that each reduce task reads."""

from collections.abc import Iterable, Iterator, Sequence

from engine._core.shuffle.run_index import RunIndex
from engine.plan.schedule import KeyRange, key_ranges
from engine.plan.shuffle import Shuffle
from engine.runtime.tasks.runs import Run, RunSlice

_SAMPLES_PER_RANGE = 8
_GOLDEN_RATIO = 0.6180339887498949


def sliced_ranges(
    runs: Sequence[Run], shuffle: Shuffle, size: float | None
) -> Iterator[tuple[KeyRange, list[RunSlice]]]:
    """The ranges of about `size` bytes, or else the partitions, in order, each with its slices of the runs."""
    if shuffle.partitions == 1 and (size is None or sum(run.size for run in runs) <= size):
        yield KeyRange(0, 0, b"", None), [run.whole for run in runs]
        return
    indexes, step = [run.index() for run in runs], (size or 0) / _SAMPLES_PER_RANGE
    samples = [(key, step) for key in sample_keys(runs, indexes, shuffle, step)] if size else []
    starts = [0] * len(runs)
    for keys in key_ranges(shuffle.partitions, samples, size):
        ends = [end_of(keys, index) for index in indexes]
        yield keys, [(run.source, a, b, keys.low) for run, a, b in zip(indexes, starts, ends, strict=True) if a < b]
        starts = ends


def end_of(keys: KeyRange, index: RunIndex) -> int:
    """The offset at which a range ends in a run."""
    return index.end if keys.high is None else index.find(keys.high)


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
