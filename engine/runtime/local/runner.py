"""The local runner: a stage's phases on the cores of this machine."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from engine.formats.file_split import StreamChunk
from engine.plan import schedule
from engine.plan.schedule import Capacity, Placement
from engine.plan.splitting import SplitSequence, Stream
from engine.runtime.local.map_schedule import MapSchedule
from engine.runtime.local.pool import Assignment, Pool
from engine.runtime.local.releasing import Releaser
from engine.runtime.output.assembler import Assembler
from engine.runtime.runner import Runner, StageRun
from engine.runtime.tasks.map_task import MapTask
from engine.runtime.tasks.ranges import sliced_ranges
from engine.runtime.tasks.reduce_task import MergeTask, ReduceTask
from engine.runtime.tasks.runs import Run
from engine.runtime.tasks.streams import cut_stream, delete_chunks, split_groups_of
from engine.runtime.tasks.task import TaskResult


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
        in_caller = schedule.stays_in_caller(
            run.splitting, run.settings, run.in_background, run.launcher.workers_may_differ
        )
        self._capacity = partial(Capacity.local, run.settings, in_caller=in_caller)

    def run(self) -> None:
        plan, progress, splitting = self._plan, self._run.progress, self._run.splitting
        progress.totals["map"] = splitting.total
        mapping = self._capacity(plan.native_map)
        splitting.limit_windows(self._settings.memory, mapping.slots)
        sequences = schedule.split_sequences(plan, splitting.work, mapping)
        if plan.map_only:
            self._write(self._map_only_tasks(sequences), mapping, plan.native_map, Releaser([]))
        else:
            runs = self._map(sequences, mapping)
            progress.finished.add("map")
            capacity = partial(self._capacity, largest_record=max((run.largest for run in runs), default=0))
            reducing = capacity(plan.native_reduce)
            runs = self._merge(runs, capacity(native=True), reducing)
            progress.totals["reduce"] = sum(run.size for run in runs)
            self._write(self._reduce_tasks(runs, reducing), reducing, plan.native_reduce, Releaser(runs))
            for run in runs:
                run.delete()
        progress.finished.update(["map", "reduce"])

    def _cut(self, stream: Stream) -> Iterator[StreamChunk]:
        scale = schedule.chunk_scale(self._plan, self._plan.sources[stream.source])
        return cut_stream(stream, self._settings.split_size, self._plan.folders.scratch, self._run.state, scale)

    def _map(self, sequences: list[SplitSequence], capacity: Capacity) -> list[Run]:
        plan, reducing = self._plan, self._capacity(self._plan.native_reduce)
        if reducing.placement is Placement.PROCESSES:
            self._pool.process_of(0)  # It is then ready when the reduce begins.
        keeps_runs = Placement.PROCESSES not in (capacity.placement, reducing.placement)
        tasks = MapSchedule(sequences, self._cut, self._run.task_prefix("m"), capacity.budget, keeps_runs)
        self._pool.run(plan, tasks.next_task, capacity, plan.native_map)
        outcomes = tasks.take_outcomes()
        for outcome in outcomes:
            self._run.accept(outcome)
        return [run for outcome in outcomes for run in outcome.value]

    def _merge(self, runs: list[Run], capacity: Capacity, reducing: Capacity) -> list[Run]:
        progress, names = self._run.progress, map(f"{self._run.task_prefix('x')}{{:05}}".format, count())
        while groups := schedule.merge_groups(runs, reducing.budget, capacity.slots):
            merging = [group for group in groups if len(group) > 1]
            progress.totals["merge"] = progress.totals.get("merge", 0) + sum(r.size for g in merging for r in g)
            tasks = (
                Assignment(MergeTask(next(names), group, capacity.budget.merge_buffers), partial(_replace_runs, group))
                for group in merging
            )
            self._pool.run(self._plan, partial(_next_of, tasks), capacity, native=True)
            progress.own_counters["MERGE_PASSES"] += 1
            runs = [run for group in groups for run in group]
        return runs

    def _reduce_tasks(self, runs: list[Run], capacity: Capacity) -> Iterator[ReduceTask]:
        plan, prefix, total = self._plan, self._run.task_prefix("r"), sum(run.size for run in runs)
        size, ahead = (
            schedule.range_bytes(plan, total, len(runs), capacity),
            schedule.merges_ahead(plan, total, capacity),
        )
        memory = capacity.budget.read_buffers
        for number, (keys, slices) in enumerate(sliced_ranges(runs, plan.shuffle, size)):
            yield ReduceTask(f"{prefix}{number:05}", keys.partition, keys.piece, slices, memory, ahead)

    def _map_only_tasks(self, sequences: list[SplitSequence]) -> Iterator[MapTask]:
        numbers = count()
        for sequence in sequences:
            groups = split_groups_of(sequence, self._cut)
            # Unless one writer has to take everything, each chunk of a stream is a task of its own.
            for some in [list(groups)] if self._plan.has_one_writer or not sequence else ([group] for group in groups):
                number = next(numbers)
                yield MapTask(f"{self._run.task_prefix('m')}{number:05}", some, number=number)

    def _write(
        self, tasks: Iterator[MapTask] | Iterator[ReduceTask], capacity: Capacity, native: bool, releaser: Releaser
    ) -> None:
        """Run tasks that write the output, and join what they write in their order."""
        numbers = count()
        assembler = Assembler(self._run.parts, capacity.budget.waiting_output, self._run.state.check)

        def next_task(worker: int) -> Assignment | None:
            if (task := next(tasks, None)) is None:
                return None
            index = next(numbers)

            def in_turn(outcome: TaskResult) -> None:
                self._run.accept(outcome)
                releaser.passed(task.slices if isinstance(task, ReduceTask) else ())

            def done(outcome: TaskResult) -> None:
                for group in task.split_groups if isinstance(task, MapTask) else ():
                    delete_chunks(group)
                assembler.finish(index, partial(in_turn, outcome))

            assignment = Assignment(task, done, writes_output=True)
            assignment.fails_in_turn = self._plan.jit.is_independent
            if self._plan.writes_through:
                assignment.write_in_turn = partial(assembler.write, index)
            return assignment

        self._pool.run(self._plan, next_task, capacity, native)


def _next_of(tasks: Iterator[Assignment], worker: int) -> Assignment | None:
    return next(tasks, None)


def _replace_runs(group: list[Run], outcome: TaskResult) -> None:
    for run in group:
        run.delete()
    group[:] = [outcome.value]
