"""Jobs, and pipelines of them."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypedDict, Unpack, overload

from engine.errors import ShortTracebacks
from engine.formats.input import InputFormat
from engine.formats.output import OutputFormat
from engine.handle import JobHandle
from engine.mapper import K1, K2, V1, V2, K_co, MapperLike, V_co
from engine.monitor.observer import observing
from engine.partitioner import Partitioner
from engine.plan.settings import RunOptions, Settings
from engine.plan.stage import Stage
from engine.process.signals import clean_termination
from engine.reducer import ReducerLike, SameKeyReducer, SameTypeReducer
from engine.result import Result
from engine.runtime.driver import JobRun

Path = str | os.PathLike[str]


class Pipeline(Generic[K_co, V_co]):
    """Jobs that run in turn, each on the pairs of the one before. `job.then(next_job)` makes one."""

    stages: tuple[Stage, ...]

    def __init__(self, stages: Iterable[Stage]) -> None:
        vars(self)["stages"] = tuple(stages)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "__orig_class__":
            raise AttributeError("a job cannot be changed; make a new one")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {' | '.join(stage.title for stage in self.stages)}>"

    def then(self, next_job: "Pipeline[K2, V2]") -> "Pipeline[K2, V2]":
        """A pipeline in which `next_job` maps this one's output pairs."""
        if not isinstance(next_job, Pipeline):
            raise TypeError(f"then() takes a Job, not a {type(next_job).__name__}")
        return Pipeline(self.stages + next_job.stages)

    def run(
        self, input: object, output: Path | BinaryIO | None = None, **options: Unpack[RunOptions]
    ) -> Result[K_co, V_co]:
        """Run the job and wait for it. If it fails, raise an EngineError and leave no output folder.

        `input` is a path, a glob, a URL or an `Input`, or a list of them. `output` is a folder that does not exist
        yet, or a binary stream; with neither, the result iterates over the pairs. The options are:

        workers: how many tasks run at once. Default: one for each allowed core. With 0, the calling thread runs them.
        memory: for the engine's buffers in all workers, such as "256MB". Default: a quarter of what is available.
        split_size: how much input one copy of a mapper reads. Default: a 64th of it, from 256 KB to 64 MB.
        scratch: the folder for temporary files. Default: TMPDIR, else beside the output, else the user's cache folder.
        overwrite: replace an earlier job's output, once this one has succeeded. Default: False.
        skip_errors: how many records, in the whole job, may be unreadable or make the mapper raise. Default: 0.
        attempts: how many times a task is tried when its worker dies or it times out. Default: 4.
        task_timeout: the seconds that a task may go without progress. Default: no limit.
        progress: whether to show progress. Default: on a terminal or in a notebook.
        jit: whether to compile Python steps; the answer is the same. Default: MRENGINE_JIT, else where it pays.
        runner: where the tasks run, such as `SparkRunner(spark)`. Default: this machine.
        """
        with ShortTracebacks():
            run = JobRun(self.stages, input, output, Settings.of(options))
            run.prepare_workers(in_background=False)
            # In this order, so that SIGTERM lets the monitor finish too.
            with clean_termination(run.state.stop), observing(run):
                return Result(run.run_here())

    def submit(
        self, input: object, output: Path | BinaryIO | None = None, **options: Unpack[RunOptions]
    ) -> JobHandle[K_co, V_co]:
        """Start what `run` does, with the same arguments and options, and return at once."""
        with ShortTracebacks():
            run = JobRun(self.stages, input, output, Settings.of(options))
            return JobHandle(run, observing(run))

    def explain(
        self, input: object = None, output: Path | BinaryIO | None = None, **options: Unpack[RunOptions]
    ) -> None:
        """Print what `run` would do with the same arguments: each stage, each step, how it runs and why.

        It says whether Python steps compile, and names the lines that do not. It runs none of your code and writes
        nothing. An `input` is listed for its size, which decides where tasks run and when steps are compiled.
        """
        from engine.plan.explain import explain_job

        with ShortTracebacks():
            print(explain_job(self.stages, input, output is not None, Settings.of(options)))


class JobOptions(TypedDict, total=False):
    """The types of the options that `Job` describes."""

    combiner: ReducerLike[Any, Any, Any, Any] | None
    input_format: InputFormat[Any, Any] | None
    output_format: OutputFormat | None
    partitioner: Partitioner | Callable[[Any, int], int] | None
    partitions: int
    map_only: bool
    sort_key: Callable[[Any], object] | None
    sort_values: bool | Callable[[Any], object]
    parallel_reduce: bool
    files: Path | Iterable[Path] | Mapping[str, Path] | None
    name: str | None


class Job(Pipeline[K_co, V_co]):
    """Map, group by key, reduce. An omitted mapper or reducer is the identity. The options are:

    combiner: a reducer that runs any number of times on consecutive values of a key, and may not change the key.
    input_format: how the input is read. Default: TextInputFormat().
    output_format: how the pairs are written. Default: TextOutputFormat().
    partitions: how many sorted parts the output has. Default: 1.
    partitioner: a Partitioner, or a function of a key and the number of partitions. Default: Hadoop's hash.
    map_only: write the mapper's pairs in input order, with no grouping. Default: False.
    sort_key: orders the keys, as for `sorted`. It must give equal results for equal keys.
    sort_values: sort each key's values, by themselves if True, or by what a function gives for them.
    parallel_reduce: promise that the reducer keeps nothing between keys, so that all cores can share a partition.
    files: side files, folders and archives, for `context.file`.
    name: for the history and `result.stages`. Default: the names of the mapper and the reducer.
    """

    @overload
    def __init__(
        self: "Job[Any, Any]", mapper: None = None, reducer: None = None, **options: Unpack[JobOptions]
    ) -> None: ...
    @overload
    def __init__(
        self: "Job[K2, V2]", mapper: MapperLike[Any, Any, K2, V2], reducer: None = None, **options: Unpack[JobOptions]
    ) -> None: ...
    @overload
    def __init__(
        self: "Job[K2, V2]",
        mapper: MapperLike[Any, Any, K2, V2],
        reducer: SameTypeReducer,
        **options: Unpack[JobOptions],
    ) -> None: ...
    @overload
    def __init__(
        self: "Job[K2, V2]",
        mapper: MapperLike[Any, Any, K2, Any],
        reducer: SameKeyReducer[V2],
        **options: Unpack[JobOptions],
    ) -> None: ...
    @overload
    def __init__(
        self: "Job[K2, V2]",
        mapper: MapperLike[Any, Any, K1, V1] | None = None,
        reducer: ReducerLike[K1, V1, K2, V2] = ...,
        **options: Unpack[JobOptions],
    ) -> None: ...

    def __init__(self, mapper: Any = None, reducer: Any = None, **options: Any) -> None:
        if unknown := options.keys() - JobOptions.__optional_keys__:
            raise TypeError(f"Job() has no option {min(unknown)!r}; it has {', '.join(JobOptions.__annotations__)}")
        with ShortTracebacks():
            super().__init__([Stage(mapper, reducer, **options).checked()])

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in ("mapper", "reducer", *JobOptions.__annotations__):
                return getattr(self.stages[0], name)
            raise AttributeError(f"a job has no attribute {name!r}")
