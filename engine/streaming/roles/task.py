"""One role of a Python job as a streaming program. The lines between the roles are those of `_typed_lines.pyx`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from engine._core.shuffle.groups import Groups
from engine._core.shuffle.merge import Folded
from engine._core.shuffle.order import Order
from engine._core.shuffle.segments import Segments
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import JobError, OutputError, trying_to
from engine.formats.file_output import FileOutputFormat
from engine.formats.file_split import FileSplit
from engine.formats.input import Input, InputFormat, InputSplit, RecordReader
from engine.formats.output import NullOutputFormat, OutputTask, RecordWriter, SinkWriter
from engine.formats.text.input import TextInputFormat
from engine.formats.text.lines import LineRecordReader
from engine.formats.text.output import TextOutputFormat
from engine.job import Pipeline
from engine.lib.ranking import SortByValue, Top
from engine.plan.describe import describe_reducer
from engine.plan.inputs import working_folder
from engine.plan.plan import Folders, StagePlan, plan_stage
from engine.plan.splitting import SplitGroup
from engine.plan.stage import Stage
from engine.programs.task_context import INPUT_NAME, ReportingContext
from engine.runtime.state import Kind
from engine.runtime.tasks import steps
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.side_files import place_side_files
from engine.runtime.tasks.task import RunnerLink, Task, TaskContext
from engine.storage.listing import STANDARD_INPUT
from engine.streaming.roles._typed_lines import TypedLineSegments, TypedLineWriter
from engine.streaming.roles.task_input import piped_splits

ROLES = ("map", "combine", "reduce")


def run_role(role: str, job: Pipeline[Any, Any], output: BinaryIO) -> None:
    stage = _only_stage(job, role)
    if role == "reduce" and describe_reducer(stage.reducer).traits.distinct:
        # No shuffle promises sorted values, so the engine sorts them.
        sorting = Stage(
            None, stage.reducer, input_format=TypedLinesInput(), output_format=stage.output_format
        ).checked()
        Pipeline[Any, Any]([sorting]).run(InputSplit(INPUT_NAME), output, workers=0, progress=False)
        return

    format = stage.output_format or TextOutputFormat() if role == "reduce" or stage.map_only else TypedLinesOutput()
    reading = stage.input_format or TextInputFormat()
    task: Task = _Reducing(role)
    if role == "map":
        task = MapTask(role, [SplitGroup((0, split) for split in piped_splits(reading))])
        stage = Stage(stage.mapper, map_only=True, files=stage.files)
    with ExitStack() as stack:
        files, folder = {}, Path()
        if stage.files:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="mrengine-")))
            files = _side_files(stage, folder)
        plan = plan_stage(stage, [Input(None, reading, stage.mapper)], format, format)
        plan = plan._replace(files=files, folders=Folders(folder, folder, folder), working_folder=working_folder())
        ReportingContext(plan, task, _Pipe(output)).execute()


def _only_stage(job: Pipeline[Any, Any], role: str) -> Stage:
    stage, reason = job.stages[0], None
    if len(job.stages) > 1:
        reason = f"it is a pipeline of {len(job.stages)} stages, and there is only one sort"
    elif isinstance(job, SortByValue | Top) or stage.sort_key is not None:
        reason = "it orders its keys (sort_key, SortByValue, Top), and the sort between the roles orders only bytes"
    elif stage.sort_values is not False:
        reason = "it has sort_values, and the sort between the roles does not order a key's values"
    elif not isinstance(stage.output_format, FileOutputFormat | NullOutputFormat | None):
        reason = f"its output format, {type(stage.output_format).__name__}, writes to no stream"
    elif stage.map_only and role != "map":
        reason = f"it is map_only, so it has nothing to {role}"
    if reason:
        raise JobError(f"the job cannot run as a streaming program: {reason}")
    return stage


def _side_files(stage: Stage, scratch: Path) -> dict[str, Path]:
    """Find the side files where the job says, or else in the working folder, where Hadoop's -files puts them."""
    found = {
        name: name if os.path.exists(name) and not os.path.exists(os.path.expanduser(path)) else path
        for name, path in stage.files.items()
    }
    return place_side_files(found, scratch)


class _Pipe(RunnerLink):
    def __init__(self, output: BinaryIO) -> None:
        def write(name: str, data: Any) -> None:
            with trying_to(OutputError, "write to standard output"):
                output.write(data)
                output.flush()

        self.write_part = write


class _Reducing(NamedTuple):
    """The task of the role `combine` or `reduce`."""

    name: str
    kind: Kind = "reduce"

    def run(self, plan: StagePlan, context: TaskContext) -> None:
        final, shuffle = self.name == "reduce", plan.shuffle
        context.partition = int(os.environ.get("mapreduce_task_partition") or 0)  # noqa: SIM112
        out, fold = context.outputs.open_part(0, 0, "r"), shuffle.fold(context.meter)
        with _standard_input(context, sorted=final) as segments:
            if final:
                if fold is not None:
                    segments = Folded(context.meter, segments, Order(), fold, True)
                steps.reduce(plan.reducer, Groups(segments, Order()), out, context)
            elif shuffle.combiner is not None:
                steps.reduce(shuffle.combiner, Groups(segments, Order()), out, context, combining=True)
            elif fold is not None and shuffle.folding_step is not None and shuffle.folding_step.traits.combines:
                assert isinstance(out, TypedLineWriter)
                # The values stay partial, so the final result is still exact.
                out.put_segments(Folded(context.meter, segments, Order(), fold, False))
            else:
                Groups(segments, Order()).feed(out)


@contextmanager
def _standard_input(context: Context, sorted: bool) -> Iterator[Segments]:
    split = FileSplit(STANDARD_INPUT, 0, 0, None, whole=True)
    with LineRecordReader(split, context, encoding=None, keep_bom=True, max_record_size="512MB") as lines:
        yield TypedLineSegments(context.meter, lines.scanner, INPUT_NAME, sorted)


class TypedLinesOutput(FileOutputFormat):
    __mrengine_native__ = True

    def writer(self, task: OutputTask) -> RecordWriter:
        stream = self.open(task)
        return SinkWriter(TypedLineWriter(task.meter, stream.write), stream)


class TypedLinesInput(InputFormat[Any, Any]):
    __mrengine_native__ = True

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[Any]:
        return inputs

    def reader(self, split: Any, context: Context) -> RecordReader[Any, Any]:
        return _Reader(context)


class _Reader(RecordReader[Any, Any]):
    def __init__(self, context: Context) -> None:
        self._context = context

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        raise TypeError("these pairs can only be fed to a sink")

    def feed(self, sink: Sink) -> None:
        with _standard_input(self._context, sorted=False) as segments:
            Groups(segments, Order()).feed(sink)
