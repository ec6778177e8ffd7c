"""What a finished job gives back."""

import weakref
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Generic, Self

from engine._core.base.meter import Meter
from engine._core.shuffle.stored_pairs import StoredPairs
from engine.errors import JobError
from engine.mapper import K_co, V_co
from engine.runtime.driver import Finished
from engine.runtime.tasks.task_outputs import extra_output_of


class Result(Generic[K_co, V_co]):
    """A job's counters and files. With no output path it iterates over the pairs, any number of times.

    Those pairs are in scratch files, which go when the result is closed (`with`) or collected.
    """

    def __init__(self, finished: Finished) -> None:
        self.counters = finished.state.counters()
        """By group and name, over all stages. The built-in ones are under "task"."""
        self.stages = [stage for stage in finished.state.stages if not stage.internal]
        """Each has its `name` and its own `counters`."""
        self.files: list[Path] = finished.files
        """The files of the output folder, in name order, without those whose name starts with `_`."""
        self.skipped = finished.skipped
        """The records that `skip_errors` passed over, each with `path`, `line`, `reason` and `record`."""
        self._stored = finished.stored
        self._free = weakref.finalize(self, finished.free)

    def __iter__(self) -> Iterator[tuple[K_co, V_co]]:
        return self._pairs(None)

    def output(self, name: str) -> Iterator[tuple[Any, Any]]:
        """The pairs that `context.write(name, ...)` wrote, when there is no output path."""
        return self._pairs(name)

    def to_numpy(self) -> tuple[Any, Any]:
        """(keys, values), when there is no output path. Each is an array, or for tuples a tuple of arrays."""
        from engine._core.arrays.gathering import columns_of
        from engine._core.arrays.pair_columns import PairColumns

        gathered = PairColumns(Meter())
        for pairs in self._stored_pairs(None):
            pairs.feed(gathered)
        keys, values = gathered.columns()
        return columns_of(keys), columns_of(values)

    def _pairs(self, name: str | None) -> Iterator[tuple[Any, Any]]:
        return chain.from_iterable(self._stored_pairs(name))

    def _stored_pairs(self, name: str | None) -> Iterator[StoredPairs]:
        if self._stored is None:
            raise JobError("the pairs went to the job's output; run it with no output to iterate over them")
        self._check_open()
        return (self._open(path) for path in self._stored if extra_output_of(path.name) == name)

    def _open(self, path: Path) -> StoredPairs:
        self._check_open()
        return StoredPairs(path, 0, path.stat().st_size)

    def _check_open(self) -> None:
        if not self._free.alive:
            raise JobError("the result is closed, and its pairs are gone")

    def close(self) -> None:
        """Free the scratch files that hold the pairs."""
        self._free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
