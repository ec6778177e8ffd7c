"""The plan of a job: its stages in order, and how each step of them runs. Both runners follow it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engine.formats.input import Input, InputFormat
from engine.formats.output import OutputFormat
from engine.formats.stored import StoredInputFormat, StoredOutputFormat
from engine.jit.policy import JitPlan
from engine.plan.describe import ChainPlan, StepPlan, describe_format, describe_mapper, describe_reducer
from engine.plan.shuffle import Shuffle, plan_shuffle
from engine.plan.stage import Stage

OUTPUT_STAGE = Stage(map_only=True, files={}, name="output")
"""What the planner adds when one writer has to take every pair."""


class InputSource(NamedTuple):
    """Some of a stage's input: how it is read, and what maps it."""

    format: InputFormat[Any, Any]
    reader: StepPlan
    mapper: ChainPlan

    @property
    def native(self) -> bool:
        return self.reader.native and self.mapper.native

    @property
    def ignores_cuts(self) -> bool:
        """Whether only the engine's own code reads and maps it, so that nothing can tell how it is cut into splits."""
        return self.native and not self.mapper.per_split


class Folders(NamedTuple):
    """An attempt writes in a folder of its own under each of these."""

    scratch: Path = Path()
    parts: Path = Path()
    extras: Path = Path()


class StagePlan(NamedTuple):
    """What the tasks of one stage share. It is pickled for workers."""

    name: str
    sources: tuple[InputSource, ...]
    map_only: bool
    shuffle: Shuffle
    reducer: StepPlan
    writer: StepPlan
    output_format: OutputFormat
    extras_format: OutputFormat
    """The format of what `context.write` writes, which is the job's own in every stage."""
    parallel_reduce: bool
    """Whether a partition may be cut into ranges of keys, each for a task of its own."""

    # The fields below are filled in when the stage starts, since they depend on the machine or on earlier stages.
    skips: bool = False
    jit: JitPlan = JitPlan()
    files: dict[str, Path] = {}  # noqa: RUF012
    folders: Folders = Folders()
    working_folder: str = ""
    seeds: dict[str, bytes] = {}  # noqa: RUF012
    """For each module of random functions that the job's code calls, a seed from the script's own generator."""

    @property
    def native_map(self) -> bool:
        """Whether its map tasks can run on threads."""
        return all(source.native for source in self.sources) and (self.writer if self.map_only else self.shuffle).native

    @property
    def native_reduce(self) -> bool:
        """Whether its reduce tasks can run on threads."""
        return self.reducer.native and self.writer.native

    @property
    def has_part_per_task(self) -> bool:
        return self.map_only and self.output_format.part_per_split

    @property
    def has_one_writer(self) -> bool:
        """Whether a single map task has to write the whole output."""
        return self.map_only and not (self.output_format.joinable or self.output_format.part_per_split)

    @property
    def has_short_splits(self) -> bool:
        """Whether its splits are kept short, since each one's output waits in memory for its turn."""
        return self.map_only and not self.has_part_per_task and all(source.ignores_cuts for source in self.sources)

    @property
    def writes_through(self) -> bool:
        """Whether a task may write straight into its part, which could not be undone if a program were killed."""
        steps = [step for source in self.sources for step in source.mapper.steps] if self.map_only else [self.reducer]
        format = self.output_format
        return format.joinable and not format.part_per_split and not any(step.runs_program for step in steps)


class JobPlan(NamedTuple):
    stages: tuple[StagePlan, ...]
    """The user's stages, and then one named "output" if the planner has added it."""

    @property
    def native(self) -> bool:
        """Whether no task runs Python code, so that the job needs no worker processes."""
        return all(stage.native_map and stage.native_reduce for stage in self.stages)


def plan_job(
    stages: Sequence[Stage], inputs: Sequence[Input], format: OutputFormat, is_local: bool, has_streams: bool
) -> JobPlan:
    """Plan a job. This runs none of the user's code and touches no file.

    `format` is that of the job's output. `has_streams` says whether any input can be read only from its beginning.
    """
    plans: list[StagePlan] = []
    for stage in stages:
        plans.append(plan_stage(stage, inputs, format if len(plans) + 1 == len(stages) else None, format))
        inputs = []
    last = plans[-1]
    if last.has_one_writer:
        # The writer's own task converts plain files about as fast as it could read stored pairs.
        only_converts = last.native_map and not any(source.mapper.steps for source in last.sources)
        if not (only_converts and is_local and not (has_streams and len(plans) == 1)):
            # With a stage of its own for the writer, the mappers can still run on all cores.
            plans[-1] = last._replace(**_writing(None))
            plans.append(plan_stage(OUTPUT_STAGE, [], format, format))
    return JobPlan(tuple(plans))


def plan_stage(
    stage: Stage, inputs: Sequence[Input], format: OutputFormat | None, extras_format: OutputFormat
) -> StagePlan:
    """With no `inputs` it reads the pairs that the stage before it stored, and with no `format` it stores its own."""
    readers = [(input.format, input.mapper) for input in inputs if input.format is not None]
    sources = tuple(
        InputSource(reader, describe_format(reader, "reader"), describe_mapper(mapper))
        for reader, mapper in readers or [(StoredInputFormat(), stage.mapper)]
    )
    reducer, writing = describe_reducer(stage.reducer), _writing(format)
    is_parallel = stage.parallel_reduce or (reducer.native and reducer.traits.parallel)
    return StagePlan(
        name=stage.title,
        sources=sources,
        map_only=stage.map_only,
        shuffle=plan_shuffle(stage, reducer),
        reducer=reducer,
        extras_format=extras_format,
        parallel_reduce=is_parallel and writing["output_format"].joinable,
        **writing,
    )


def _writing(format: OutputFormat | None) -> dict[str, Any]:
    format = StoredOutputFormat() if format is None else format
    return {"output_format": format, "writer": describe_format(format, "writer")}
