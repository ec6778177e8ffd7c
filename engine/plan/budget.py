"""Every division of a job's memory.

The total is divided evenly among the workers. Each worker's share is divided again, in one way while it maps
(`MapShares`) and in another while it merges and reduces (`Budget`).
"""

from typing import NamedTuple, Self

from engine.process.machine import available_cores, available_memory, mappable_memory, thread_limit

# A task needs this much whatever its share, for its scanner, its batches of pairs and its writer.
TASK_OVERHEAD = 3 << 19
_MIN_DEFAULT_SHARE = 32 << 20
_MIN_THREAD_SHARE = 4 << 20
_THREADS_ALWAYS_ALLOWED = 4
# A worker holds a few records between its merge and its writer, which matters once they are large.
_LARGE_RECORD, _RECORDS_HELD = 1 << 20, 6
# When every run must go to a file, a small buffer that is used again beats a large one, whose pages must be cleared.
_MAX_SPILL_MEMORY = 256 << 20
_MAX_PIECE = 8 << 20
_MIN_WORKSPACE, _MAX_WORKSPACE = 1 << 20, 128 << 20


def total_memory(asked: int | None) -> int:
    """A job's budget. Buffers are mapped larger than they are filled, so it never passes what `ulimit` lets them."""
    return available_memory() // 4 if asked is None else min(asked, mappable_memory() // 4)


def worker_count(asked: int | None, total: int) -> int:
    """Each worker has a thread in the calling process, so the limit on threads holds for all kinds of worker."""
    wanted = max(1, min(available_cores(), total // _MIN_DEFAULT_SHARE)) if asked is None else asked
    return min(wanted, thread_limit())


class MapShares(NamedTuple):
    """The buffers of one map task, in bytes."""

    table: int
    sort_buffer: int
    arena: int
    combiner_table: int
    """With `combiner_buffer`, it sorts the pairs before a combiner gets them."""
    combiner_buffer: int

    @classmethod
    def of(cls, memory: int, has_combiner: bool, keeps_runs: bool) -> Self:
        third = (memory // 2 if has_combiner else memory) // 3
        sorting = 2 * third if keeps_runs else min(2 * third, _MAX_SPILL_MEMORY)
        return cls(
            table=third,
            sort_buffer=sorting // 5,
            arena=sorting - sorting // 5,
            combiner_table=third if has_combiner else 0,
            combiner_buffer=2 * third if has_combiner else 0,
        )


class Budget(NamedTuple):
    """The `total` bytes that `workers` share during one phase. A share is one worker's unless it says otherwise."""

    total: int
    workers: int = 1

    def on_threads(self) -> Self:
        """Keep only the workers that the total has room for. A process has an allowance of its own, a thread none."""
        most = max(_THREADS_ALWAYS_ALLOWED, self.total // _MIN_THREAD_SHARE)
        return self._replace(workers=min(self.workers, most))

    def for_records_of(self, size: int) -> Self:
        """Keep only as many workers as can hold records of that size at once."""
        most = max(1, self.total // (_RECORDS_HELD * size)) if size > _LARGE_RECORD else self.workers
        return self._replace(workers=min(self.workers, most))

    @property
    def share(self) -> int:
        """The bytes for all of a worker's buffers. A budget too small for the overhead is still of some use."""
        even = self.total // self.workers
        return max(even - TASK_OVERHEAD, even // 2)

    @property
    def kept_runs(self) -> int:
        """The bytes for the runs that stay in memory after a worker's last map task."""
        return self.share * 2 // 3

    @property
    def kept_runs_between_maps(self) -> int:
        """Fewer bytes of runs may stay before that, since the worker's next map task gets only the rest."""
        return self.share // 3

    def has_room_to_map(self, kept: int) -> bool:
        """Whether a worker that keeps so many bytes of runs should take over some of another's work."""
        return kept <= self.share // 2

    @property
    def compiled_code(self) -> int:
        """The bytes for a compiled mapper's values. Only unusual records and copies of large tables touch them."""
        return min(max(self.share // 8, _MIN_WORKSPACE), _MAX_WORKSPACE)

    @property
    def merge_buffers(self) -> int:
        """The bytes for reading runs in a merge pass."""
        return self.share // 3

    @property
    def read_buffers(self) -> int:
        """The bytes for reading runs in the reduce."""
        return self.share * 5 // 24

    @property
    def piece(self) -> int:
        """How large a piece of output may be, so that two of each worker's can wait for their turn."""
        return min(self.share // 16, _MAX_PIECE)

    @property
    def waiting_output(self) -> int:
        """The bytes for the waiting pieces of all workers together."""
        return 2 * self.piece * self.workers
