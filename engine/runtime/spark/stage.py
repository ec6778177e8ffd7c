"""One stage on Spark, as the driver sees it. Only receipts come here, never the runs."""

import io
import os
import tarfile
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from engine.errors import InputError, JobError, TaskError, explain
from engine.formats.file_split import FileSplit
from engine.plan.copying import pickled
from engine.runtime.runner import StageRun
from engine.runtime.spark.cluster import Cluster
from engine.runtime.spark.messages import Inbox, Receipt, Shared, archive_names, decode
from engine.runtime.spark.tasks import MapInput, ReduceSpan
from engine.runtime.state import AttemptState
from engine.runtime.tasks.ranges import spans
from engine.runtime.tasks.splitting import Pack, Stream, weight
from engine.runtime.tasks.task import with_lines

_MOST_MAP_BYTES = 1 << 30
_LEAST_REDUCE_BYTES, _MOST_REDUCE_BYTES = 64 << 10, 1 << 30
_MOST_SIDE_BYTES = 1 << 30
_BLOCKS_PER_FETCH = 32


class Pairs(NamedTuple):
    """What a stage leaves in Spark for the next."""

    rdd: Any
    tasks: int
    size: int


class SparkStage:
    def __init__(self, run: StageRun, cluster: Cluster, memory: int) -> None:
        self._run, self._plan, self._cluster, self._memory = run, run.plan, cluster, memory
        self._noted: set[str] = set()
        self._executors: dict[str, int] = {}
        self._heard = 0
        if not run.plan.output_format.retry_safe and cluster.speculates:
            raise JobError(
                "the output format does not say that a retry is safe (retry_safe); turn spark.speculation off"
            )
        self._shared = Shared(
            definitions=run.launcher.definitions or pickled(None, definitions=True),
            plan=pickled(run.plan),
            side_files=cluster.broadcast(self._side_files()) if run.plan.files else None,
            news=cluster.accumulator(),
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
        receipts = self._compute(rdd, "map")
        if earlier:
            earlier.rdd.unpersist()
        progress.finished.add("map")
        if not self._plan.map_only:
            progress.totals["reduce"] = sum(receipt.size for receipt in receipts)
            mapped, rdd = rdd, self._reduce(rdd, receipts)
            receipts = self._compute(rdd, "reduce")
            mapped.unpersist()
        progress.finished.add("reduce")
        return Pairs(rdd, len(receipts), sum(receipt.size for receipt in receipts))

    def _slots(self) -> int:
        """Asked for each phase, since executors come and go."""
        settings = self._run.settings
        return max(1, settings.workers) if settings.workers_chosen else self._cluster.slots()

    def _side_files(self) -> bytes:
        """One archive, which each task unpacks."""
        data = io.BytesIO()

        def within_limit(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            if data.tell() + entry.size > _MOST_SIDE_BYTES:
                raise InputError("on Spark a stage's side files may take at most 1 GB", path=str(path))
            return entry

        with tarfile.open(fileobj=data, mode="w", dereference=True) as tar:
            for name, place in archive_names(self._plan.files).items():
                path = self._plan.files[name]
                try:
                    tar.add(path, place, filter=within_limit)
                except OSError as error:
                    raise explain(InputError, "read the side file", error) from error
        return data.getvalue()

    def _map_task(self, number: int, work: list[Pack | Stream]) -> MapInput:
        part, piece = (number, 0) if self._plan.has_part_per_task else (0, number)
        name = f"{self._run.task_prefix('m')}{number:05}"
        return MapInput(name, work, self._memory, self._run.settings.split_size, part, piece)

    def _map_input(self) -> Any:
        work = self._run.splitting.work
        self._run.splitting.limit_windows(self._memory, workers=1)  # The budget is each task's own.
        for item in work:
            if isinstance(item, Stream) and item.split.file_size is None:
                raise InputError("executors cannot read the driver's pipe; save it to a file", path=item.split.path)
        if self._plan.has_part_per_task:
            rows = [[item] for item in work]
        else:
            rows = [work] if self._plan.has_one_writer or not work else list(_rows(work, self._slots()))
        tasks = [pickled(self._map_task(number, row)) for number, row in enumerate(rows)]
        return self._cluster.step(self._cluster.spread(tasks), "map_input", self._shared)

    def _map_pairs(self, earlier: Pairs) -> Any:
        source, count = (earlier.rdd.coalesce(1), 1) if self._plan.has_one_writer else (earlier.rdd, earlier.tasks)
        return self._cluster.step(source, "map_pairs", self._shared, [self._map_task(n, []) for n in range(count)])

    def _reduce(self, mapped: Any, receipts: Sequence[Receipt]) -> Any:
        total = sum(receipt.size for receipt in receipts)
        size = max(_LEAST_REDUCE_BYTES, total / _whole_waves(total, _MOST_REDUCE_BYTES, self._slots()))
        all_spans = list(spans(self._plan.shuffle.partitions, _cuts(receipts, size)))
        prefix = self._run.task_prefix("r")
        tasks = [ReduceSpan(f"{prefix}{number:05}", span, self._memory) for number, span in enumerate(all_spans)]
        slices = self._cluster.shuffle(mapped, len(tasks), "slice_runs", all_spans)
        return self._cluster.step(slices, "reduce_span", self._shared, tasks)

    def _compute(self, rdd: Any, phase: str) -> list[Receipt]:
        """Run the tasks, and take in one outcome of each, however often Spark runs it."""
        run, cluster = self._run, self._cluster
        title = f"{run.progress.name}: {phase}"
        records = cluster.wait_for(cluster.step(cluster.keep(rdd), "receipts").collect, title, self._hear_news)
        receipts: list[Receipt] = list(map(decode, records))
        for receipt in receipts:
            self._note(receipt)
        if any(receipt.sent for receipt in receipts):
            cluster.wait_for(lambda: self._fetch_output(rdd, receipts), title, self._hear_news)
        for receipt in receipts:
            assert receipt.outcome is not None
            run.accept(receipt.outcome)
            for kind, name, token in receipt.uploaded:
                format = self._plan.output_format if kind == "parts" else self._plan.extras_format
                run.extras.take_uploaded(name, token, format.joinable)
        self._check_skipped()
        return receipts

    def _fetch_output(self, rdd: Any, receipts: Sequence[Receipt]) -> None:
        """Bring what executors wrote that cannot reach the output's place, a few blocks at a time."""
        firsts = [0, *accumulate(receipt.sent for receipt in receipts)]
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

    def _hear_news(self) -> None:
        records = self._shared.news.value[self._heard :]
        self._heard += len(records)
        for record in records:
            self._note(decode(record))

    def _note(self, receipt: Receipt) -> None:
        """Record a task's first success, or raise its error."""
        if receipt.task in self._noted and receipt.failure is None:
            return
        self._noted.add(receipt.task)
        worker = self._executors.setdefault(receipt.executor, len(self._executors))
        attempt = AttemptState(receipt.task, receipt.kind, receipt.attempt, worker)
        self._run.progress.add(attempt)
        if receipt.printed:
            self._run.state.log(attempt, receipt.printed)
        failure = receipt.failure
        attempt.end("failed" if failure else "succeeded", str(failure[0]) if failure else "", receipt.report)
        attempt.started, attempt.ended = receipt.started, receipt.ended
        if failure:
            raise failure[0] from failure[1]

    def _check_skipped(self) -> None:
        """Tasks cannot ask each other, so each may have kept within the limit that they pass together."""
        for record in self._run.skipped[self._run.settings.skip_errors :][:1]:
            line = record.line if record.path is None else with_lines([record], FileSplit(record.path, 0, 0))[0].line
            message = f"there are more bad records than skip_errors allows: {record.reason}"
            raise TaskError(message, path=record.path, line=line, record=record.record)


def _whole_waves(total: int, most: int, slots: int) -> int:
    """The fewest tasks of up to `most` bytes that keep all the slots equally busy."""
    return slots * (1 + total // (slots * most))


def _rows(work: Sequence[Pack | Stream], slots: int) -> Iterator[list[Pack | Stream]]:
    """Neighbours in long rows, since every map task has to sort its distinct keys again."""
    costs = [weight(item.split) if isinstance(item, Stream) else sum(weight(s) for _, s in item) for item in work]
    size = max(1, sum(costs)) / _whole_waves(sum(costs), _MOST_MAP_BYTES, slots)
    rows: dict[int, list[Pack | Stream]] = {}
    for item, cost, end in zip(work, costs, accumulate(costs), strict=True):
        rows.setdefault(int((end - cost / 2) / size), []).append(item)
    return iter(rows.values())


def _cuts(receipts: Sequence[Receipt], size: float) -> Iterator[bytes]:
    """Keys that part the runs into ranges of about `size` bytes."""
    samples = sorted((key, receipt.size / len(receipt.samples)) for receipt in receipts for key in receipt.samples)
    before, next_cut = 0.0, size
    for key, share in samples:
        if before >= next_cut:
            yield key
            next_cut += size
        before += share
