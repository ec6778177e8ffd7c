"""Cuts a stage into tasks for the capacity that a runner has. Nothing here can change a job's answer, only its time."""

from collections.abc import Iterable, Iterator
from enum import Enum
from heapq import merge
from itertools import accumulate, groupby
from typing import NamedTuple, Protocol, Self, TypeVar

from engine._core.shuffle.order import partition_start
from engine.plan.budget import Budget
from engine.plan.plan import InputSource, StagePlan
from engine.plan.settings import Settings
from engine.plan.splitting import SplitSequence, Splitting, Stream, weight
from engine.process.machine import open_file_limit

SMALL_JOB_BYTES = 1 << 20
# This much work is lost with a worker, and has to fit on an executor's disk.
_MAX_LOCAL_TASK_BYTES, _MAX_CLUSTER_TASK_BYTES = 2 << 30, 1 << 30
_MIN_LOCAL_RANGE_BYTES, _MIN_CLUSTER_RANGE_BYTES = 256 << 10, 64 << 10
_MIN_RANGE_BYTES_PER_RUN = 16 << 10
_MIN_BYTES_TO_MERGE_AHEAD = 4 << 20
_MIN_READ_BYTES = 32 << 10
_MAX_RUNS_IN_FILES, _MAX_RUNS = 256, 4096


class Placement(Enum):
    """Where the tasks of one phase run on this machine."""

    CALLER = "in the calling thread"
    THREADS = "on threads"
    PROCESSES = "in worker processes"


class Capacity(NamedTuple):
    """What a runner has for one phase."""

    slots: int
    """How many tasks can run at once."""
    budget: Budget
    placement: Placement | None = None
    """The placement is None on a cluster, whose tasks share no memory and no disk."""

    @classmethod
    def local(cls, settings: Settings, native: bool, in_caller: bool, largest_record: int = 0) -> Self:
        """Return this machine's capacity. `in_caller` is what `stays_in_caller` gave."""
        budget = Budget(settings.memory, 1 if in_caller else settings.workers).for_records_of(largest_record)
        budget = budget.on_threads() if native else budget
        placement = Placement.CALLER if in_caller else Placement.THREADS if native else Placement.PROCESSES
        return cls(budget.workers, budget, placement)

    def task_bytes(self, total: int) -> float:
        """The size of the fewest tasks that are not too large and keep all the slots equally busy."""
        limit = _MAX_LOCAL_TASK_BYTES if self.placement else _MAX_CLUSTER_TASK_BYTES
        return max(1, total) / (self.slots * (1 + total // (self.slots * limit)))


def needs_workers(settings: Settings, in_background: bool) -> bool:
    """Whether even a small job has to leave the calling thread."""
    return bool(settings.workers_chosen or settings.task_timeout or in_background)


def stays_in_caller(splitting: Splitting, settings: Settings, in_background: bool, workers_may_differ: bool) -> bool:
    """Whether a stage runs in the calling thread, because that was asked for or is quicker than starting workers."""
    is_small = splitting.is_measured and splitting.total <= SMALL_JOB_BYTES
    # A job that works on a sample must not fail, or give another answer, only once its input has grown.
    return settings.workers == 0 or (is_small and not (needs_workers(settings, in_background) or workers_may_differ))


def split_sequences(plan: StagePlan, work: SplitSequence, capacity: Capacity) -> list[SplitSequence]:
    """The work of each map task, in input order. On this machine a stream stands alone, to be cut into many tasks."""
    is_local = capacity.placement is not None
    if not work:  # The next phase or the output may still need a task's empty result.
        return [] if plan.has_part_per_task or (is_local and not plan.map_only) else [work]
    if plan.has_one_writer:
        return [work]
    if plan.has_part_per_task or (plan.map_only and is_local):
        return [[item] for item in work]
    # Sequences are long, since every map task has to sort its distinct keys again.
    costs = [
        (0 if is_local else weight(item.split)) if isinstance(item, Stream) else sum(weight(s) for _, s in item)
        for item in work
    ]
    size = capacity.task_bytes(sum(costs))
    tasks = [
        -1 - number if is_local and isinstance(item, Stream) else int((end - cost / 2) / size)
        for number, (item, cost, end) in enumerate(zip(work, costs, accumulate(costs), strict=True))
    ]
    return [[work[number] for number in numbers] for _, numbers in groupby(range(len(work)), tasks.__getitem__)]


def chunk_scale(plan: StagePlan, source: InputSource) -> int:
    """How many times their usual length a stream's chunks get on this machine.

    Each chunk's task sorts its keys anew, and a few workers with native mappers keep up with any decompressor.
    """
    return 4 if plan.native_map and not plan.map_only and source.ignores_cuts else 1


class _Run(Protocol):
    @property
    def largest(self) -> int: ...
    @property
    def in_memory(self) -> bool: ...


_R = TypeVar("_R", bound=_Run)


def merge_groups(runs: list[_R], reading: Budget, slots: int) -> list[list[_R]]:
    """One merge pass: all the runs in order, in groups that each become one run. It is empty if none is needed.

    A pass is needed until each worker of `reading` can hold a segment of every run. It merges little more than that
    takes, in enough groups to fill the slots.
    """
    buffers = reading.read_buffers // max([_MIN_READ_BYTES, *(run.largest for run in runs)])
    descriptors = (open_file_limit() - 32) // reading.workers - 8
    fan_in = max(2, min(_MAX_RUNS_IN_FILES, buffers, descriptors))
    if sum(not run.in_memory for run in runs) <= fan_in and len(runs) <= _MAX_RUNS:
        return []
    excess = len(runs) - fan_in
    width = min(fan_in, -(-excess // slots) + 1)
    end = min(len(runs), width * -(-excess // (width - 1)))
    return [runs[start : start + width] for start in range(0, end, width)] + [[run] for run in runs[end:]]


class KeyRange(NamedTuple):
    """The stored keys from `low` up to `high`, which the last range lacks. They become one piece of a part."""

    partition: int
    piece: int
    low: bytes
    high: bytes | None


def range_bytes(plan: StagePlan, total: int, run_count: int, capacity: Capacity) -> float | None:
    """How much of the runs one reduce task should get, or None for a whole partition."""
    slots, budget = capacity.slots, capacity.budget
    if not plan.parallel_reduce or (capacity.placement and slots == 1):
        return None
    if not capacity.placement:
        return max(_MIN_CLUSTER_RANGE_BYTES, capacity.task_bytes(total))
    if not plan.native_reduce:
        return max(total // (4 * slots), min(_MIN_LOCAL_RANGE_BYTES, budget.share), 1024)
    # Short pieces can wait for their turn in memory, but each one has to seek in every run.
    size = max(_MIN_LOCAL_RANGE_BYTES, min(total // (8 * slots), budget.piece), _MIN_RANGE_BYTES_PER_RUN * run_count)
    return min(size, max(budget.share, 1024))


def key_ranges(partitions: int, samples: Iterable[tuple[bytes, float]], size: float | None) -> Iterator[KeyRange]:
    """All the stored keys in order, parted at each partition's start, and after about every `size` bytes.

    Each sample is a key and the number of bytes that it stands for.
    """
    starts = (partition_start(partition, partitions) for partition in range(partitions))
    # They are made as they are needed, since a list of 65,535 takes megabytes.
    bounds, piece = (key for key, _ in groupby(merge(starts, _cuts(samples, size) if size else ()))), 0
    low: bytes | None = next(bounds)
    while low is not None:
        high = next(bounds, None)
        partition = int.from_bytes(low[:2]) if partitions > 1 else 0
        piece = 0 if low == partition_start(partition, partitions) else piece + 1
        yield KeyRange(partition, piece, low, high)
        low = high


def _cuts(samples: Iterable[tuple[bytes, float]], size: float) -> Iterator[bytes]:
    before, next_cut = 0.0, size
    for key, share in sorted(samples):
        if before >= next_cut:
            yield key
            next_cut += size
        before += share


def merges_ahead(plan: StagePlan, total: int, capacity: Capacity) -> bool:
    """Whether each reduce task on this machine gets a second core, which merges while the first one reduces."""
    has_idle_cores = not plan.parallel_reduce and 2 * plan.shuffle.partitions <= capacity.slots
    return has_idle_cores and total > _MIN_BYTES_TO_MERGE_AHEAD
