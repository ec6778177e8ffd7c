"""Runs users' mappers and reducers, of every kind, into a sink."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from engine._core.calls.mapping import Holdback, PythonMapper, RecordLoop, emit
from engine._core.calls.origins import Origins
from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import EngineError, InputError, TaskError, blame
from engine.plan.describe import ChainPlan, StepPlan
from engine.reducer import feed_groups
from engine.runtime.tasks.compiling import compiled, reduce_in_python
from engine.runtime.tasks.culprits import Link, name_culprit
from engine.runtime.tasks.task import TaskContext


def _hook(plan: StepPlan | None, step: Any, name: str, role: str, out: Sink, context: Context) -> None:
    if plan and name in plan.hooks:
        try:
            emit(getattr(step, name)(context), out)
        except (Exception, SystemExit) as error:
            blamed = blame(f"{role}'s {name}", error)
            if blamed is not error:
                blamed.path, blamed.step = getattr(context.split, "path", None), plan.name_in_errors
            raise blamed  # noqa: B904


@contextmanager
def mapping(chain: ChainPlan, out: Sink, context: TaskContext) -> Iterator[Sink]:
    """The sink for the records of a fresh copy of the mappers. Their setup runs before, and their cleanup after.

    The sinks are made from the last mapper to the first, and records flow through those that are needed of:

        compiled code -> RecordLoop -> guarded mappers -> Holdback -> Origins -> other mappers -> out
    """
    plans, mappers, guarded_count = chain.steps, chain.make(), chain.guarded_count
    if not chain.native:
        out.flush()
        context.count_from_here()
    holdback: Holdback | None = None
    links: list[Link] = []
    calls: list[tuple[Callable[..., Any], Context | None]] = []
    after_guarded, record_passed = out, None
    try:
        for number, (plan, mapper) in reversed(list(enumerate(zip(plans, mappers, strict=True), 1))):
            if number == guarded_count:
                if number < len(plans) and plans[number].can_repeat:
                    out = Origins(context.meter, out)
                    links.insert(0, Link(out, out))
                after_guarded = out
                if context.plan.skips:
                    out = holdback = Holdback(context.meter, out)
                    links.insert(0, Link(out, out))
            if plan.has_sink:
                sink: Sink = mapper.__mrengine_open__(out, context)
            else:
                calls.insert(0, plan.call(mapper, context))
                sink = PythonMapper(context.meter, *calls[0], out)
            links.insert(0, Link(sink, out, plan, mapper))
            out = sink
        for link in reversed(links):
            _hook(link.plan, link.mapper, "setup", "mapper", link.out, context)
        if guarded_count:
            guard = _Guard([link.sink for link in links[:guarded_count]], holdback, context)
            record_passed = None if holdback is None else guard.passed
            out = RecordLoop(context.meter, out, guard.batched(plans), guard.failed, record_passed)
        later = links[guarded_count:] if guarded_count else []
        context.lagging_sinks = [link.sink for link in later if link.plan and link.plan.can_repeat]
        with (
            compiled(chain.make, calls, out, after_guarded, guarded_count == len(plans), record_passed, context)
            if chain.can_compile
            else nullcontext(out)
        ) as head:
            yield head
        context.lagging_sinks = []
        out.flush()
        context.commit_record(begins_another=False)
        for link in links:
            link.sink.close()
            _hook(link.plan, link.mapper, "cleanup", "mapper", link.out, context)
    except BaseException as error:
        try:
            if isinstance(error, OSError) or not isinstance(error, Exception):
                raise
            blamed = blame("mapper", error)
            name_culprit(blamed, links, guarded_count, context)
            raise blamed if blamed is error else context.located(blamed, None)
        finally:
            for link in links:
                link.sink.discard()


class _Guard:
    """Blames a failure on the record that is being mapped, and skips the record if the job allows it."""

    def __init__(self, sinks: list[Sink], holdback: Holdback | None, context: TaskContext) -> None:
        self._sinks, self._holdback, self._context = sinks, holdback, context
        if holdback is not None:
            for sink in sinks:
                sink.flush()
            self.passed()

    def batched(self, plans: Sequence[StepPlan]) -> list[Sink]:
        """The sinks that take encoded pairs, or get them from the one before."""
        return [sink for i, sink in enumerate(self._sinks) if plans[i].has_sink or plans[max(0, i - 1)].has_sink]

    def _offset(self) -> int | None:
        offset = self._context.meter.offset
        return offset if offset >= 0 else None

    def failed(self, error: BaseException, key: object, value: object) -> None:
        blamed = blame("mapper", error)
        # A full disk, or a combiner's fault, only happens to show during this record.
        if blamed is error and (blamed.path is not None or isinstance(blamed, TaskError)):
            raise blamed
        if blamed.record is None:
            blamed.record = (key, value) if self._offset() is None else value
        skippable = isinstance(error, InputError) or not isinstance(error, EngineError | MemoryError | SystemExit)
        if self._holdback is None or not skippable:
            raise self._context.located(blamed, self._offset())
        self._context.skip_or_raise(blamed, self._offset())
        for sink in (*self._sinks, self._holdback):
            sink.discard()
        self._context.roll_back_record()

    def passed(self) -> None:
        assert self._holdback is not None
        try:
            self._holdback.release()
            self._context.commit_record(begins_another=True)
        except (TypeError, ValueError) as error:
            raise self._context.located(blame("mapper", error), self._offset()) from error


def reduce(
    plan: StepPlan, groups: Groups, out: Sink, context: TaskContext, combining: bool = False, size: int = 0
) -> None:
    """Run a fresh copy of a reducer or a combiner on the groups, which take about `size` bytes."""
    reducer, role = plan.make(), "combiner" if combining else "reducer"
    _hook(plan, reducer, "setup", role, out, context)
    try:
        if plan.has_sink:
            feed_groups(reducer, groups, out, context)
        else:
            reduce_in_python(plan.call(reducer, context), groups, size, out, context, combining)
    except EngineError as error:
        if error.role == role:
            error.step = plan.name_in_errors
        raise
    _hook(plan, reducer, "cleanup", role, out, context)
    out.flush()
