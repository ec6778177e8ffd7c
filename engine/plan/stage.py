"""One map and reduce, checked, and what follows from its parts."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from engine import partitioner as partitioners
from engine._core.base.meter import Meter
from engine._core.shuffle.folds import Fold
from engine._core.shuffle.order import MAX_PARTITIONS, KeySorting, Order, PythonKeySorting
from engine.errors import JobError
from engine.formats.input import InputFormat
from engine.formats.output import OutputFormat
from engine.mapper import Mapper, parts_of
from engine.partitioner import Partitioner
from engine.plan.callables import checked
from engine.reducer import Reducer, takes_groups
from engine.storage.urls import parsed


class Stage(NamedTuple):
    """The fields are `Job`'s arguments."""

    mapper: Any = None
    reducer: Any = None
    combiner: Any = None
    input_format: InputFormat[Any, Any] | None = None
    output_format: OutputFormat | None = None
    partitioner: Any = None
    partitions: int = 1
    map_only: bool = False
    sort_key: Any = None
    """A function, or an object whose `native_sorting()` gives a KeySorting."""
    sort_values: Any = False
    parallel_reduce: bool = False
    files: Any = None
    name: str | None = None

    def checked(self) -> "Stage":
        """This stage with its side files by name, if it describes a job."""
        checked(self.mapper, Mapper, "mapper")
        checked(self.reducer, Reducer, "reducer")
        checked(self.combiner, Reducer, "combiner")
        for option, base in [("input_format", InputFormat), ("output_format", OutputFormat)]:
            if not isinstance(getattr(self, option), base | None):
                raise JobError(f"{option} must be an instance of {base.__name__}, not {getattr(self, option)!r}")
        if isinstance(self.partitioner, type) or not (
            isinstance(self.partitioner, Partitioner | None) or callable(self.partitioner)
        ):
            raise JobError(f"partitioner must be an instance of Partitioner or a function, not {self.partitioner!r}")
        if not isinstance(self.partitions, int) or not 1 <= self.partitions <= MAX_PARTITIONS:
            raise JobError(f"partitions must be from 1 to {MAX_PARTITIONS:,}; for none at all, set map_only=True")
        if not (self.sort_key is None or callable(self.sort_key) or hasattr(self.sort_key, "native_sorting")):
            raise JobError("sort_key must be a function of the key")
        if not (isinstance(self.sort_values, bool) or callable(self.sort_values)):
            raise JobError("sort_values must be True, False or a function of the value")
        if takes_groups(self.combiner) and not self.combiner.combines:
            kind = type(self.combiner).__name__
            raise JobError(f"{kind} cannot be a combiner: it would be applied to its own results. Make it the reducer")
        if self.map_only:
            for option in ("reducer", "combiner", "partitioner", "sort_key", "sort_values"):
                if getattr(self, option) not in (None, False):
                    raise JobError(f"a map_only job has no {option}")
            if self.partitions != 1:
                raise JobError("a map_only job has no partitions")
        return self._replace(files=_named(self.files))

    @property
    def title(self) -> str:
        steps = [*parts_of(self.mapper), self.reducer]
        names = [getattr(step, "__name__", type(step).__name__) for step in steps if step is not None]
        return self.name or ", ".join(names) or "identity"


def _named(files: Any) -> dict[str, str]:
    """Side files by name: the one given, the alias after a `#`, or the file's own."""
    if isinstance(files, Mapping):
        return {name: parsed(os.fsdecode(path)) for name, path in files.items()}
    named: dict[str, str] = {}
    for file in [files] if isinstance(files, str | os.PathLike) else files or ():
        given = os.fsdecode(file)
        path, name = given.rsplit("#", 1) if "#" in given and not os.path.exists(given) else (given, "")
        path = parsed(path)
        name = name or os.path.basename(os.path.abspath(path))
        if named.setdefault(name, path) != path:
            raise JobError(f"two side files are both named {name!r}; name them with files={{name: path}}")
    return named


class Shuffle:
    """How a stage's pairs are ordered and folded on their way to its reducer."""

    def __init__(self, stage: Stage) -> None:
        self.partitions = stage.partitions
        self.partitioner = stage.partitioner
        self.sort_key = stage.sort_key
        self.distinct = takes_groups(stage.reducer) and stage.reducer.distinct
        folding = [step for step in (stage.reducer, stage.combiner) if takes_groups(step) and step.fold(Meter())]
        # A combiner may run no times at all, and one that folds would gain a native reducer nothing.
        self.folder = None if self.distinct or not folding else folding[0]
        self.folds_as_combiner = self.folder is not None and self.folder is not stage.reducer
        self.runs_combiner = stage.combiner is not None and not any(step is stage.combiner for step in folding)
        self.sort_values = self.distinct or (stage.sort_values if self.folder is None else False)

    @property
    def native(self) -> bool:
        return (
            partitioners.is_native(self.partitioner)
            and (self.sort_key is None or hasattr(self.sort_key, "native_sorting"))
            and isinstance(self.sort_values, bool)
        )

    def order(self) -> Order:
        sorting: KeySorting | None = None
        if self.sort_key is not None:
            native = getattr(self.sort_key, "native_sorting", None)
            sorting = native() if native else PythonKeySorting(self.sort_key)
        return Order(self.partitions, partitioners.partitioning_for(self.partitioner), sorting, self.sort_values)

    def fold(self, meter: Meter) -> Fold | None:
        return None if self.folder is None else self.folder.fold(meter)
