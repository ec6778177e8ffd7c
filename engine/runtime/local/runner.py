"""The local runner: a stage's phases on the cores of this machine."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from engine.formats.file_split import Piece
from engine.plan.budget import Budget
from engine.plan.settings import Settings
from engine.runtime.local.map_schedule import MapSchedule, delete_pieces
from engine.runtime.local.pool import Assignment, Place, Pool
from engine.runtime.local.releasing import Releaser
from engine.runtime.output.assembler import Assembler
from engine.runtime.runner import Runner, StageRun
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.ranges import key_ranges
from engine.runtime.tasks.reduce_task import MergeTask, ReduceTask
from engine.runtime.tasks.runs import Run, fan_in
from engine.runtime.tasks.splitting import Pack, Stream, cut_stream
from engine.runtime.tasks.task import Outcome

SMALL_JOB = 1 << 20
_LEAST_PIECE = 256 << 10
_MOST_RUNS = 4096  # with those in memory
_WORTH_MERGING_AHEAD = 4 << 20


def needs_workers(settings: Settings, in_background: bool) -> bool:
    """Whether even a small job has to leave the calling thread."""
    return bool(settings.workers_chosen or settings.task_timeout or in_background)


class LocalRunner(Runner):
    def __init__(self) -> None:
        self._pool: Pool | None = None

    def run_stage(self, run: StageRun) -> None:
        self._pool = self._pool or Pool(run.settings, run.state, run.launcher)
        _LocalStage(run, self._pool).run()

    def end_job(self) -> None:
        if self._pool is not None:
            self._pool.close()


class _LocalStage:
    def __init__(self, run: StageRun, pool: Pool) -> None:
        self._run, self._pool, self._plan, self._settings = run, pool, run.plan, run.settings
        is_small = run.splitting.is_measured and run.splitting.total <= SMALL_JOB
        # A job that works on a sample must not fail, or give another answer, only once its input has grown.
        self._stays_in_caller = is_small and not (
            needs_workers(run.settings, run.in_background) or run.launcher.workers_may_differ
        )
        in_caller = self._place(self._plan.native_map) is Place.CALLER
        self._budget = Budget(self._settings.memory, 1 if in_caller else self._settings.workers)

    def _place(self, native: bool) -> Place:
        if self._settings.workers == 0 or self._stays_in_caller:
            return Place.CALLER
        return Place.THREADS if native else Place.PROCESSES

    def _budget_for(self, native: bool) -> Budget:
        return self._budget.on_threads() if native else self._budget

    def run(self) -> None:
        progress = self._run.progress
        progress.totals["map"] = self._run.splitting.total
        self._run.splitting.limit_windows(self._settings.memory, self._budget.workers)
        if self._plan.map_only:
            self._write(self._map_only_tasks(), self._plan.native_map, Releaser([]))
        else:
            runs = self._map()
            progress.finished.add("map")
            self._budget = self._budget.for_records_of(max((run.largest for run in runs), default=0))
            runs = self._merge(runs)
            progress.totals["reduce"] = sum(run.size for run in runs)
            self._write(self._reduce_tasks(runs), self._plan.native_reduce, Releaser(runs))
            for run in runs:
                run.delete()
        progress.finished.update(["map", "reduce"])

    def _cut(self, stream: Stream) -> Iterator[Piece]:
        plan, source = self._plan, self._plan.sources[stream.source]
        # Each piece's task sorts its keys anew, and a few workers with a quick mapper keep up with any decoder.
        scale = 4 if plan.native_map and not plan.map_only and source.ignores_cuts else 1
        return cut_stream(stream, self._settings.split_size, plan.folders.scratch, self._run.state, scale)

    def _map(self) -> list[Run]:
        plan = self._plan
        place = self._place(plan.native_map)
        keeps_runs = Place.PROCESSES not in (place, self._place(plan.native_reduce))
        if not keeps_runs and not plan.native_reduce:
            self._pool.process_of(0)  # so that it is ready when the reduce begins
        budget = self._budget_for(plan.native_map)
        schedule = MapSchedule(self._run.splitting, self._cut, self._run.task_prefix("m"), budget, keeps_runs)
        self._pool.run(plan, schedule.next_task, place, plan.native_map, budget.workers)
        outcomes = schedule.take_outcomes()
        for outcome in outcomes:
            self._run.accept(outcome)
        return [run for outcome in outcomes for run in outcome.value]

    def _merge(self, runs: list[Run]) -> list[Run]:
        """Merge neighbours until one reader can hold a segment of every run."""
        names = map(f"{self._run.task_prefix('x')}{{:05}}".format, count())
        budget = self._budget_for(native=True)
        while True:
            most = fan_in(runs, self._budget_for(self._plan.native_reduce))
            if sum(not run.in_memory for run in runs) <= most and len(runs) <= _MOST_RUNS:
                return runs
            excess = len(runs) - most
            width = min(most, -(-excess // budget.workers) + 1)
            groups = [runs[i : i + width] for i in range(0, len(runs), width)]
            needed = -(-excess // (width - 1))
            tasks = [
                Assignment(MergeTask(next(names), group, budget.merge_buffers), partial(_replace_runs, group))
                for group in groups[:needed]
                if len(group) > 1
            ]
            self._run.progress.totals["merge"] = self._run.progress.totals.get("merge", 0) + sum(
                run.size for group in groups[:needed] for run in group
            )
            waiting = iter(tasks)
            self._pool.run(self._plan, partial(_next_of, waiting), self._place(True), True, budget.workers)
            self._run.progress.own_counters["MERGE_PASSES"] += 1
            runs = [run for group in groups for run in group]

    def _reduce_tasks(self, runs: list[Run]) -> Iterator[ReduceTask]:
        plan, budget = self._plan, self._budget_for(self._plan.native_reduce)
        workers = budget.workers
        total = sum(run.size for run in runs)
        size = None
        if plan.parallel_reduce and workers > 1 and plan.native_reduce:
            # Short pieces can wait for their turn in memory, but each one has to seek in every run.
            size = max(_LEAST_PIECE, min(total // (8 * workers), budget.piece), 16384 * len(runs))
            size = min(size, max(budget.share, 1024))
        elif plan.parallel_reduce and workers > 1:
            size = max(total // (4 * workers), min(_LEAST_PIECE, budget.share), 1024)
        ahead = size is None and 2 * plan.shuffle.partitions <= workers and total > _WORTH_MERGING_AHEAD
        prefix = self._run.task_prefix("r")
        for number, keys in enumerate(key_ranges(runs, plan.shuffle, size)):
            yield ReduceTask(
                f"{prefix}{number:05}", keys.partition, keys.piece, keys.slices, budget.read_buffers, ahead
            )

    def _map_only_tasks(self) -> Iterator[MapTask]:
        format, prefix = self._plan.output_format, self._run.task_prefix("m")
        if not (format.joinable or format.part_per_split):
            yield MapTask(f"{prefix}00000", list(self._packs()))
            return
        number = -1
        for number, pack in enumerate(self._packs()):
            part, piece = (number, 0) if format.part_per_split else (0, number)
            yield MapTask(f"{prefix}{number:05}", [pack], part=part, piece=piece)
        if number < 0 and not format.part_per_split:
            yield MapTask(f"{prefix}00000", [])

    def _packs(self) -> Iterator[Pack]:
        for item in self._run.splitting.work:
            if isinstance(item, Stream):
                yield from ([(item.source, piece)] for piece in self._cut(item))
            else:
                yield item

    def _write(self, tasks: Iterator[MapTask] | Iterator[ReduceTask], native: bool, releaser: Releaser) -> None:
        """Run tasks that write the output, and join what they write in their order."""
        numbers, budget = count(), self._budget_for(native)
        assembler = Assembler(self._run.parts, budget.waiting_output, self._run.state.check)

        def next_task(worker: int) -> Assignment | None:
            if (task := next(tasks, None)) is None:
                return None
            index = next(numbers)

            def in_turn(outcome: Outcome) -> None:
                self._run.accept(outcome)
                releaser.passed(task.slices if isinstance(task, ReduceTask) else ())

            def done(outcome: Outcome) -> None:
                for pack in task.packs if isinstance(task, MapTask) else ():
                    delete_pieces(pack)
                assembler.finish(index, partial(in_turn, outcome))

            assignment = Assignment(task, done, writes_output=True)
            if self._plan.writes_through:
                assignment.write_in_turn = partial(assembler.write, index)
            return assignment

        self._pool.run(self._plan, next_task, self._place(native), native, budget.workers)


def _next_of(tasks: Iterator[Assignment], worker: int) -> Assignment | None:
    return next(tasks, None)


def _replace_runs(group: list[Run], outcome: Outcome) -> None:
    for run in group:
        run.delete()
    group[:] = [outcome.value]
