"""One map and reduce as its user gave it, and the checks that it has to pass."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from engine._core.shuffle.order import MAX_PARTITIONS
from engine.callables import checked
from engine.errors import JobError
from engine.formats.input import InputFormat
from engine.formats.output import OutputFormat
from engine.mapper import Mapper, parts_of
from engine.partitioner import Partitioner
from engine.plan.describe import describe_reducer, describe_sort_key, name_of
from engine.reducer import Reducer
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
    """A function, or a native order such as streaming's KeyFieldOrder."""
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
        if self.sort_key is not None and describe_sort_key(self.sort_key) is None:
            raise JobError("sort_key must be a function of the key")
        if not (isinstance(self.sort_values, bool) or callable(self.sort_values)):
            raise JobError("sort_values must be True, False or a function of the value")
        if not describe_reducer(self.combiner).traits.combines:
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
        names = [name_of(step) for step in steps if step is not None]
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
