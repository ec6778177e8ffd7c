"""What runs in an executor's Python process. Each step takes a partition's records, and yields records."""

import io
import os
import pickle
import socket
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import pyspark

from engine._core.pickles import pickling
from engine.context import Counters
from engine.errors import EngineError, TaskError, blaming
from engine.plan.plan import Folders, StagePlan
from engine.plan.schedule import KeyRange
from engine.process.printing import diverted, standard_error
from engine.runtime.output.destination import files_under
from engine.runtime.spark.messages import (
    FAILURE,
    OUTPUT,
    RUN,
    SUCCESS,
    AttemptResult,
    FileBlock,
    Inbox,
    StageContext,
    archive_names,
    decode,
    encode,
    read_blocks,
)
from engine.runtime.spark.tasks import MapInput, ReduceRange
from engine.runtime.state import Report
from engine.runtime.tasks.ranges import end_of, sample_keys
from engine.runtime.tasks.runs import Run
from engine.runtime.tasks.side_files import extract_data
from engine.runtime.tasks.task import RunnerLink, TaskContext, TaskResult
from engine.runtime.tasks.watchdog import Watchdog
from engine.runtime.workers.failures import portable
from engine.storage.scratch import TemporaryFolder

_SAMPLES_PER_TASK = 64
_KEPT_LOG = 64 << 10


def map_input(position: int, records: Iterable[bytes], stage: StageContext) -> Iterator[bytes]:
    """The one record is the pickled task."""
    classes = pickling.load_classes(stage.definitions)
    (task,) = records
    yield from _attempt(position, pickle.loads(task), (), stage)
    del classes


def run_task(position: int, records: Iterable[bytes], stage: StageContext, tasks: list[Any]) -> Iterator[bytes]:
    """Run a MapInput on the pairs that the stage before left, or a ReduceRange on its slices of runs."""
    return _attempt(position, tasks[position], records, stage)


def slice_runs(position: int, records: Iterable[bytes], ranges: list[KeyRange]) -> Iterator[tuple[int, bytes]]:
    """Cut a map task's runs at the ends of the ranges, and address each block to its range."""
    with _scratch() as scratch:
        inbox = Inbox(scratch)
        for record in records:
            if record.startswith(RUN):
                inbox.add(block := decode(record))
                if block.offset + len(block.data) == block.size:  # These blocks come in order.
                    yield from _slices(scratch / block.name, block, ranges)
            elif record.startswith(FAILURE):  # Spark had to map again, and this time it went wrong.
                yield from ((number, record) for number in range(len(ranges)))


def _slices(path: Path, block: FileBlock, ranges: list[KeyRange]) -> Iterator[tuple[int, bytes]]:
    run = Run(os.fsencode(path), block.run_size, block.largest)
    index, start = run.index(), 0
    for number, keys in enumerate(ranges):
        if (end := end_of(keys, index)) > start:
            for offset, data in read_blocks(path, start, end):
                yield number, encode(RUN, block._replace(size=end - start, offset=offset, data=data))
        start = end
    run.delete()


def address_output(
    position: int, records: Iterable[bytes], firsts: list[int], batch: int
) -> Iterator[tuple[int, bytes]]:
    """Group the blocks that go to the driver, `batch` at a time. `firsts` counts those of the earlier tasks."""
    for record in records:
        if record.startswith(OUTPUT):
            yield (firsts[position] + decode(record).number) // batch, record


def results(position: int, records: Iterable[bytes]) -> Iterator[bytes]:
    return (record for record in records if record.startswith((SUCCESS, FAILURE)))


@contextmanager
def _scratch() -> Iterator[Path]:
    """Make a scratch folder on Spark's own local disks, which it clears when the application ends."""
    disks = (os.environ.get("SPARK_LOCAL_DIRS") or tempfile.gettempdir()).split(",")
    folder = TemporaryFolder(Path(disks[os.getpid() % len(disks)]).absolute(), "scratch files")
    try:
        yield folder.path
    finally:
        folder.remove()


def _attempt(
    position: int, task: MapInput | ReduceRange, records: Iterable[bytes], stage: StageContext
) -> Iterator[bytes]:
    """The blocks that the task leaves, and then its result.

    An error of the job's goes into the result, so Spark sees a success, and neither retries it nor wraps it.
    """
    with _scratch() as scratch:
        attempt = _Attempt(position, task, stage, scratch)
        try:
            result = yield from attempt.run(records)
        except EngineError as error:
            result = attempt.result()._replace(failure=portable(error))
        record = encode(FAILURE if result.failure else SUCCESS, result)
        stage.finished.add([record])
        yield record


class _Attempt(RunnerLink):
    def __init__(self, position: int, task: MapInput | ReduceRange, stage: StageContext, scratch: Path) -> None:
        self._position, self._task, self._stage, self._scratch = position, task, stage, scratch
        self._spark = pyspark.TaskContext.get()
        self._started = time.time()
        self._context: TaskContext | None = None
        self._classes: object = None
        self._printed = ""
        self._skips = 0
        self.log = self._keep

    def may_skip(self) -> bool:
        self._skips += 1
        return self._skips <= self._stage.skip_errors  # The driver checks the whole job's total.

    def _keep(self, text: str) -> None:
        standard_error().write(text)
        self._printed = (self._printed + text)[-_KEPT_LOG:]

    def result(self, outcome: TaskResult | None = None) -> AttemptResult:
        report = outcome.report if outcome else self._context.report() if self._context else Report(Counters())
        task, executor = self._task, f"{socket.gethostname()}:{os.getppid()}"
        times = self._started, time.time()
        number = self._spark.attemptNumber()
        return AttemptResult(
            self._position, task.name, task.kind, number, executor, *times, self._printed, report, outcome
        )

    def run(self, records: Iterable[bytes]) -> Any:
        plan = self._load_plan()
        writes = plan.map_only or self._task.kind == "reduce"
        if writes and self._spark.attemptNumber() and not plan.output_format.retry_safe:
            raise TaskError(
                f"the task {self._task.name} was lost, and its output format does not say that a retry is safe "
                "(retry_safe)"
            )
        inbox = Inbox(self._scratch)
        for record in records:
            if record.startswith(RUN):
                inbox.add(decode(record))
            elif record.startswith(FAILURE):
                error, cause = decode(record).failure
                raise error from cause
        task = self._task._replace(files=inbox.files())

        # Spark's numbers do not tell attempts apart: after a loss, one of its tasks may run several of ours again.
        own = f"spark-{os.urandom(8).hex()}"
        in_place = self._stage.uploader is None and plan.folders.extras.is_dir()
        output = (plan.folders.extras if in_place else self._scratch) / own
        output.mkdir()
        folders_here = Folders(self._scratch, output if self._stage.is_final else self._scratch, output)
        plan = plan._replace(folders=folders_here, files=self._side_files(plan))
        self._context = context = TaskContext(plan, task, self._spark.attemptNumber(), self)
        with self._surroundings(context):
            outcome = context.execute()

        result = self.result(outcome._replace(value=None, folder=f"{own}/{outcome.folder}"))
        if writes:
            pairs = [] if self._stage.is_final else _files(self._scratch / f"{outcome.folder}.parts")
            result = result._replace(size=sum(path.stat().st_size for path in pairs))
            yield from self._blocks(RUN, [(path, self._name(n), 0, 0) for n, path in enumerate(pairs)])
        else:
            runs: list[Run] = outcome.value
            size = sum(run.size for run in runs)
            step = size / _SAMPLES_PER_TASK
            samples = sample_keys(runs, map(Run.index, runs), plan.shuffle, step, self._position)
            result = result._replace(size=size, samples=tuple(samples) if plan.parallel_reduce else ())
            paths = [Path(os.fsdecode(run.source)) for run in runs]  # type: ignore[arg-type]
            yield from self._blocks(RUN, [(paths[n], self._name(n), r.size, r.largest) for n, r in enumerate(runs)])

        if (upload := self._stage.uploader) is not None:
            folders = {kind: output / f"{outcome.folder}.{kind}" for kind in ("parts", "extras")}
            uploaded = [(k, str(p.relative_to(f)), upload(p)) for k, f in folders.items() for p in _files(f)]
            return result._replace(uploaded=tuple(uploaded))
        if in_place:
            return result
        # The names have no attempt in them, since Spark may run this task again before the driver has the blocks.
        names = [(path, str(path.relative_to(output)).removeprefix(outcome.folder)) for path in _files(output)]
        sent = yield from self._blocks(OUTPUT, [(path, task.name + name, 0, 0) for path, name in names])
        return result._replace(sent=sent, outcome=outcome._replace(value=None, folder=task.name))

    def _name(self, number: int) -> str:
        """These sort in input order."""
        return f"{self._position:09}-{number:09}"

    def _blocks(self, kind: bytes, files: list[tuple[Path, str, int, int]]) -> Any:
        """Yield the files' blocks, and return how many there were."""
        numbers = count()
        for path, name, run_size, largest in files:
            size = path.stat().st_size
            for offset, data in read_blocks(path, 0, size):
                yield encode(
                    kind, FileBlock(self._position, next(numbers), name, size, offset, data, run_size, largest)
                )
            path.unlink()
        return next(numbers)

    def _load_plan(self) -> StagePlan:
        with blaming("loading of the job on an executor"):
            self._classes = pickling.load_classes(self._stage.definitions)
            plan: StagePlan = pickle.loads(self._stage.plan)
        return plan

    def _side_files(self, plan: StagePlan) -> dict[str, Path]:
        if self._stage.side_files is None:
            return {}
        folder = self._scratch / "files"
        with tarfile.open(fileobj=io.BytesIO(self._stage.side_files.value)) as tar:
            extract_data(tar, folder)
        return {name: folder / place for name, place in archive_names(plan.files).items()}

    @contextmanager
    def _surroundings(self, context: TaskContext) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(os.chdir, os.getcwd())
            with suppress(OSError):  # Relative paths are the driver's, where the executor shares its files.
                os.chdir(self._stage.folder)
            stack.enter_context(self._stage.script.applied())
            if self._stage.timeout:
                ended = threading.Event()
                stack.callback(ended.set)
                threading.Thread(target=_watch, args=(context, self._stage.timeout, ended), daemon=True).start()
            stack.enter_context(diverted(self._keep))
            yield


def _watch(context: TaskContext, timeout: float, ended: threading.Event) -> None:
    """End this process if its task hangs, which makes Spark try it again."""
    watchdog = Watchdog(timeout, interval := min(1.0, timeout / 4))
    while not ended.wait(interval):
        if watchdog.has_expired(context.report().heartbeat):
            print(f"the task {context.task.name} {watchdog.complaint}", file=sys.stderr, flush=True)
            os._exit(1)


def _files(folder: Path) -> list[Path]:
    return [folder / name for name in files_under(folder)] if folder.is_dir() else []
