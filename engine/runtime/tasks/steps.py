"""Runs users' mappers and reducers, of every kind, into a sink."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from engine._core.calls.mapping import Holdback, PythonMapper, RecordLoop, emit
from engine._core.calls.origins import Origins
from engine._core.calls.reducing import reduce_groups
from engine._core.shuffle.groups import Groups
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import EngineError, InputError, TaskError, blame
from engine.formats.input import InputFormat
from engine.mapper import Mapper, Step, parts_of, takes_batches
from engine.plan.callables import bind
from engine.plan.plan import Template, is_native
from engine.reducer import Reducer, SinkReducer, takes_groups
from engine.runtime.tasks.compiling import compiled
from engine.runtime.tasks.culprits import Link, can_repeat, name_culprit, step_name
from engine.runtime.tasks.task import TaskContext

_IDENTITY: SinkReducer[Any, Any, Any, Any] = SinkReducer()


def _hook(step: Any, name: str, role: str, out: Sink, context: Context) -> None:
    if isinstance(step, Step) and getattr(type(step), name) is not getattr(Step, name):
        try:
            emit(getattr(step, name)(context), out)
        except (Exception, SystemExit) as error:
            blamed = blame(f"{role}'s {name}", error)
            if blamed is not error:
                blamed.path, blamed.step = getattr(context.split, "path", None), step_name(step)
            raise blamed  # noqa: B904


def needs_one_split(mapper: Any) -> bool:
    """Whether the mapper could tell if it were given several splits in a row."""
    return any(
        part.per_split or not part.native if takes_batches(part) else isinstance(part, Mapper)
        for part in parts_of(mapper)
    )


def is_quick(format: InputFormat[Any, Any] | None, mapper: Any) -> bool:
    """Whether only the engine's own code reads and maps, so that nothing can tell how the input is cut."""
    return format is not None and format.native and is_native(mapper) and not needs_one_split(mapper)


@contextmanager
def mapping(template: Template, mapper: Any, out: Sink, context: TaskContext) -> Iterator[Sink]:
    """The sink for the records of `mapper`, a copy of `template`. Its setup runs before, and its cleanup after."""
    parts = parts_of(mapper)
    by_record = [not takes_batches(part) for part in parts]
    # Up to the last Python mapper, records go one at a time, unless a stage before it cannot work that way.
    in_step = next((i for i, part in enumerate(parts) if not by_record[i] and not part.one_at_a_time), len(parts))
    in_step = max((i + 1 for i in range(in_step) if by_record[i]), default=0)
    if not is_native(mapper):
        out.flush()
        context.count_from_here()
    holdback: Holdback | None = None
    links: list[Link] = []
    calls: list[tuple[Callable[..., Any], Context | None]] = []
    after_python, passed_record = out, None
    try:
        for i, part in reversed(list(enumerate(parts))):
            if i + 1 == in_step < len(parts) and can_repeat(parts[in_step]):
                out = Origins(context.meter, out)
                links.insert(0, (None, out, out))
            if i + 1 == in_step:
                after_python = out
            if i + 1 == in_step and context.plan.skips:
                out = holdback = Holdback(context.meter, out)
                links.insert(0, (None, holdback, out))
            if by_record[i]:
                function, passed = (part.map, context) if isinstance(part, Mapper) else bind(part, context)
                sink: Sink = PythonMapper(context.meter, function, passed, out)
                calls.insert(0, (function, passed))
            else:
                sink = part.open(out, context)
            links.insert(0, (part, sink, out))
            out = sink
        for part, _, part_out in reversed(links):
            _hook(part, "setup", "mapper", part_out, context)
        if in_step:
            guard = _Guard([sink for _, sink, _ in links[:in_step]], holdback, context)
            passed_record = None if holdback is None else guard.passed
            out = RecordLoop(context.meter, out, guard.batched(by_record), guard.failed, passed_record)
        context.lagging_sinks = [sink for part, sink, _ in links[in_step:] if in_step and can_repeat(part)]
        # A native mapper before a Python one keeps the chain in the interpreter.
        with (
            compiled(template, calls, out, after_python, in_step == len(parts), passed_record, context)
            if in_step and all(by_record[:in_step]) and len(calls) == in_step
            else nullcontext(out)
        ) as head:
            yield head
        context.lagging_sinks = []
        out.flush()
        context.hold_back(False)
        for part, sink, part_out in links:
            sink.close()
            _hook(part, "cleanup", "mapper", part_out, context)
    except BaseException as error:
        try:
            if isinstance(error, OSError) or not isinstance(error, Exception):
                raise
            blamed = blame("mapper", error)
            name_culprit(blamed, links, in_step, context)
            raise blamed if blamed is error else context.located(blamed, None)
        finally:
            for _, sink, _ in links:
                sink.discard()


class _Guard:
    """Blames a failure on the record that is being mapped, and skips the record if the job allows it."""

    def __init__(self, sinks: list[Sink], holdback: Holdback | None, context: TaskContext) -> None:
        self._sinks, self._holdback, self._context = sinks, holdback, context
        if holdback is not None:
            for sink in sinks:
                sink.flush()
            self.passed()

    def batched(self, by_record: list[bool]) -> list[Sink]:
        """The sinks that take encoded pairs, or get them from the one before."""
        return [sink for i, sink in enumerate(self._sinks) if not all(by_record[max(0, i - 1) : i + 1])]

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
        self._context.take_back()

    def passed(self) -> None:
        assert self._holdback is not None
        try:
            self._holdback.release()
            self._context.hold_back(True)
        except (TypeError, ValueError) as error:
            raise self._context.located(blame("mapper", error), self._offset()) from error


def reduce(reducer: Any, groups: Groups, out: Sink, context: Context, combining: bool = False) -> None:
    role = "combiner" if combining else "reducer"
    _hook(reducer, "setup", role, out, context)
    try:
        if reducer is None or takes_groups(reducer):
            (_IDENTITY if reducer is None else reducer).feed(groups, out, context)
        else:
            function: Callable[..., Any]
            function, passed = (reducer.reduce, context) if isinstance(reducer, Reducer) else bind(reducer, context)
            reduce_groups(groups, function, passed, out, combining)
    except EngineError as error:
        if error.role == role:
            error.step = step_name(reducer)
        raise
    _hook(reducer, "cleanup", role, out, context)
    out.flush()
