"""What the tasks of one stage share. It is made once, and pickled for workers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engine.errors import JobError, describe
from engine.formats.input import InputFormat
from engine.formats.output import OutputFormat
from engine.jit.policy import JitPlan
from engine.mapper import Step, parts_of, takes_batches
from engine.plan.stage import Shuffle, Stage
from engine.reducer import takes_groups


def is_native(step: Any) -> bool:
    """Whether a mapper, a chain or a reducer runs no Python code of the user's."""
    return all(
        (takes_batches(part) or takes_groups(part))
        and part.native
        and (type(part).setup, type(part).cleanup) == (Step.setup, Step.cleanup)
        for part in parts_of(step)
    )


def pickled(obj: object, definitions: bool = False) -> bytes:
    from engine._core.pickles import pickling

    try:
        return pickling.define_classes(obj) if definitions else pickling.dumps_job(obj)
    except Exception as error:
        culprit = pickling.name_of_uncopyable(obj)
        raise JobError(
            f"the job cannot be copied for its tasks{f', because {culprit} cannot' if culprit else ''} "
            f"({describe(error)}); make such an object in setup(), not before the job runs"
        ) from error


def unpickled(data: bytes) -> Any:
    from pickle import loads  # not at the top, since a native job starts sooner without it

    return loads(data)


class Template:
    """Makes the fresh copy of a mapper or a reducer that each task gets."""

    def __init__(self, step: Any) -> None:
        self.native = is_native(step)
        self.runs_program = any(getattr(part, "runs_program", False) for part in parts_of(step))
        self._source = step if self.native else pickled(step)

    def fresh(self) -> Any:
        return self._source if self.native else unpickled(self._source)


class Source(NamedTuple):
    """Some of the input: how it is read, and what maps it."""

    format: InputFormat[Any, Any]
    mapper: Template


class Folders(NamedTuple):
    """An attempt writes in a folder of its own under each of these."""

    scratch: Path
    parts: Path
    extras: Path


class Plan:
    def __init__(
        self,
        stage: Stage,
        sources: Sequence[Source],
        output_format: OutputFormat,
        extras_format: OutputFormat,
        files: dict[str, Path],
        folders: Folders,
        skips: bool,
        jit: JitPlan,
    ) -> None:
        self.jit = jit
        self.sources = sources
        self.shuffle = Shuffle(stage)
        self.map_only = stage.map_only
        self.reducer = Template(stage.reducer)
        self.combiner = Template(stage.combiner) if self.shuffle.runs_combiner else None
        self.output_format = output_format
        self.extras_format = extras_format
        self.files = files
        self.folders = folders
        self.skips = skips
        self.working_folder = os.getcwd() if os.path.exists(os.curdir) and os.stat(os.curdir).st_nlink else ""
        self.parallel_reduce = output_format.joinable and (
            stage.parallel_reduce or stage.reducer is None or (self.reducer.native and stage.reducer.parallel)
        )

    @property
    def native_map(self) -> bool:
        return (
            all(source.format.native and source.mapper.native for source in self.sources)
            and (self.combiner is None or self.combiner.native)
            and (self.output_format.native if self.map_only else self.shuffle.native)
        )

    @property
    def program_writes_output(self) -> bool:
        steps = [source.mapper for source in self.sources] if self.map_only else [self.reducer]
        return any(step.runs_program for step in steps)

    @property
    def native_reduce(self) -> bool:
        return self.reducer.native and self.output_format.native
