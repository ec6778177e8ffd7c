"""One stage on Spark, as the driver sees it. Only results come here, never the runs."""

import io
import os
import tarfile
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from engine.errors import InputError, JobError, TaskError, trying_to
from engine.formats.file_split import FileSplit
from engine.plan import schedule
from engine.plan.budget import Budget
from engine.plan.copying import pickled
from engine.plan.schedule import Capacity
from engine.plan.splitting import SplitSequence, Stream
from engine.runtime.runner import StageRun
from engine.runtime.spark.cluster import Cluster
from engine.runtime.spark.messages import AttemptResult, Inbox, StageContext, archive_names, decode
from engine.runtime.spark.tasks import MapInput, ReduceRange
from engine.runtime.state import AttemptState
from engine.runtime.tasks.task import with_lines

_MAX_SIDE_BYTES = 1 << 30
_BLOCKS_PER_FETCH = 32


class Pairs(NamedTuple):
    """What a stage leaves in Spark for the next."""

    rdd: Any
    tasks: int
    size: int


class SparkStage:
    def __init__(self, run: StageRun, cluster: Cluster, memory: int) -> None:
        self._run, self._plan, self._cluster, self._budget = run, run.plan, cluster, Budget(memory)
        self._noted: set[str] = set()
        self._executors: dict[str, int] = {}
        self._heard = 0
        if not run.plan.output_format.retry_safe and cluster.speculates:
            raise JobError(
                "the output format does not say that a retry is safe (retry_safe); turn spark.speculation off"
            )
        self._stage = StageContext(
            definitions=run.launcher.definitions or pickled(None, definitions=True),
            plan=pickled(run.plan),
            side_files=cluster.broadcast(self._side_files()) if run.plan.files else None,
            finished=cluster.accumulator(),
            uploader=run.extras.uploader,
            is_final=run.parts is run.extras,
            folder=os.getcwd(),
            script=run.launcher.script_state(),
            skip_errors=run.settings.skip_errors - len(run.skipped),
            timeout=run.settings.task_timeout,
        )

    def run(self, earlier: Pairs | None) -> Pairs:
        progress = self._run.progress
        progress.totals["map"] = earlier.size if earlier else self._run.splitting.total
        if not (earlier or self._run.splitting.work) and self._plan.has_part_per_task:
            progress.finished.update(["map", "reduce"])
            return Pairs(None, 0, 0)
        rdd = self._map_pairs(earlier) if earlier else self._map_input()
        results = self._compute(rdd, "map")
        if earlier:
            earlier.rdd.unpersist()
        progress.finished.add("map")
        if not self._plan.map_only:
            progress.totals["reduce"] = sum(result.size for result in results)
            mapped, rdd = rdd, self._reduce(rdd, results)
            results = self._compute(rdd, "reduce")
            mapped.unpersist()
        progress.finished.add("reduce")
        return Pairs(rdd, len(results), sum(result.size for result in results))

    def _capacity(self) -> Capacity:
        """It is asked for in each phase, since executors come and go."""
        settings = self._run.settings
        return Capacity(max(1, settings.workers) if settings.workers_chosen else self._cluster.slots(), self._budget)

    def _side_files(self) -> bytes:
        """One archive, which each task unpacks."""
        data = io.BytesIO()

        def within_limit(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            if data.tell() + entry.size > _MAX_SIDE_BYTES:
                raise InputError("on Spark a stage's side files may take at most 1 GB", path=str(path))
            return entry

        with tarfile.open(fileobj=data, mode="w", dereference=True) as tar:
            for name, place in archive_names(self._plan.files).items():
                path = self._plan.files[name]
                with trying_to(InputError, "read the side file"):
                    tar.add(path, place, filter=within_limit)
        return data.getvalue()

    def _map_task(self, number: int, work: SplitSequence) -> MapInput:
        name = f"{self._run.task_prefix('m')}{number:05}"
        return MapInput(name, work, self._budget, self._run.settings.split_size, number)

    def _map_input(self) -> Any:
        work = self._run.splitting.work
        self._run.splitting.limit_windows(self._budget.total, workers=1)  # The budget is each task's own.
        for item in work:
            if isinstance(item, Stream) and item.split.file_size is None:
                raise InputError("executors cannot read the driver's pipe; save it to a file", path=item.split.path)
        sequences = schedule.split_sequences(self._plan, work, self._capacity())
        tasks = [pickled(self._map_task(number, sequence)) for number, sequence in enumerate(sequences)]
        return self._cluster.step(self._cluster.spread(tasks), "map_input", self._stage)

    def _map_pairs(self, earlier: Pairs) -> Any:
        source, count = (earlier.rdd.coalesce(1), 1) if self._plan.has_one_writer else (earlier.rdd, earlier.tasks)
        return self._cluster.step(source, "run_task", self._stage, [self._map_task(n, []) for n in range(count)])

    def _reduce(self, mapped: Any, results: Sequence[AttemptResult]) -> Any:
        total = sum(result.size for result in results)
        size = schedule.range_bytes(self._plan, total, len(results), self._capacity())
        samples = ((key, result.size / len(result.samples)) for result in results for key in result.samples)
        ranges = list(schedule.key_ranges(self._plan.shuffle.partitions, samples, size))
        prefix = self._run.task_prefix("r")
        tasks = [ReduceRange(f"{prefix}{number:05}", keys, self._budget) for number, keys in enumerate(ranges)]
        slices = self._cluster.shuffle(mapped, len(tasks), "slice_runs", ranges)
        return self._cluster.step(slices, "run_task", self._stage, tasks)

    def _compute(self, rdd: Any, phase: str) -> list[AttemptResult]:
        """Run the tasks, and take in one outcome of each, however often Spark runs it."""
        run, cluster = self._run, self._cluster
        title = f"{run.progress.name}: {phase}"
        records = cluster.wait_for(cluster.step(cluster.keep(rdd), "results").collect, title, self._note_finished)
        results: list[AttemptResult] = list(map(decode, records))
        for result in results:
            self._note(result)
        if any(result.sent for result in results):
            cluster.wait_for(lambda: self._fetch_output(rdd, results), title, self._note_finished)
        for result in results:
            assert result.outcome is not None
            run.accept(result.outcome)
            for kind, name, token in result.uploaded:
                format = self._plan.output_format if kind == "parts" else self._plan.extras_format
                run.extras.take_uploaded(name, token, format.joinable)
        self._check_skipped()
        return results

    def _fetch_output(self, rdd: Any, results: Sequence[AttemptResult]) -> None:
        """Bring what executors wrote that cannot reach the output's place, a few blocks at a time."""
        firsts = [0, *accumulate(result.sent for result in results)]
        fetches = -(-firsts[-1] // _BLOCKS_PER_FETCH)
        blocks = self._cluster.shuffle(rdd, fetches, "address_output", firsts, _BLOCKS_PER_FETCH)
        inbox, received = Inbox(self._run.extras.root), 0
        for record in blocks.toLocalIterator():
            self._run.state.check()
            inbox.add(decode(record))
            received += 1
        inbox.files()
        if received != firsts[-1]:
            raise TaskError("a task that Spark had to run again did not write the same output")

    def _note_finished(self) -> None:
        records = self._stage.finished.value[self._heard :]
        self._heard += len(records)
        for record in records:
            self._note(decode(record))

    def _note(self, result: AttemptResult) -> None:
        """Record a task's first success, or raise its error."""
        if result.task in self._noted and result.failure is None:
            return
        self._noted.add(result.task)
        worker = self._executors.setdefault(result.executor, len(self._executors))
        attempt = AttemptState(result.task, result.kind, result.attempt, worker)
        self._run.progress.add(attempt)
        if result.printed:
            self._run.state.log(attempt, result.printed)
        failure = result.failure
        attempt.end("failed" if failure else "succeeded", str(failure[0]) if failure else "", result.report)
        attempt.started, attempt.ended = result.started, result.ended
        if failure:
            raise failure[0] from failure[1]

    def _check_skipped(self) -> None:
        """Tasks cannot ask each other, so each may have kept within the limit that they pass together."""
        for record in self._run.skipped[self._run.settings.skip_errors :][:1]:
            line = record.line if record.path is None else with_lines([record], FileSplit(record.path, 0, 0))[0].line
            message = f"there are more bad records than skip_errors allows: {record.reason}"
            raise TaskError(message, path=record.path, line=line, record=record.record)
