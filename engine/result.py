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
    """What a finished job gives back. If the job had no output path, iterate over it for the (key, value) pairs.

    counters: the amounts of all stages, as in `counters[group][name]`. The built-in ones are in the group "task".
    stages: an object for each stage, with its `name` and its own `counters`.
    files: the paths of the output folder's files in name order, without those whose name starts with `_`.
    skipped: the records that `skip_errors` passed over, each with `path`, `line`, `reason` and `record`.

    The pairs can be read any number of times. They are in scratch files, which are removed when the result is closed,
    as by `with`, or collected.
    """

    def __init__(self, finished: Finished) -> None:
        self.counters = finished.state.counters()
        self.stages = [stage for stage in finished.state.stages if not stage.internal]
        self.files: list[Path] = finished.files
        self.skipped = finished.skipped
        self._stored = finished.stored
        self._free = weakref.finalize(self, finished.free)

    def __iter__(self) -> Iterator[tuple[K_co, V_co]]:
        return self._pairs(None)

    def output(self, name: str) -> Iterator[tuple[Any, Any]]:
        """Iterate over the pairs that `context.write(name, ...)` wrote. The job must have had no output path."""
        return self._pairs(name)

    def to_numpy(self) -> tuple[Any, Any]:
        """Return (keys, values), each as an array, or as a tuple of arrays if the items are tuples.

        The job must have had no output path.
        """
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
