"""Puts compiled code in front of a task's Python functions, when the stage's plan says so."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from engine._core.calls.reducing import reduce_groups
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.order import Order, PythonKeySorting, PythonPartitioning
from engine._core.shuffle.value_order import ValueRanking
from engine._core.sinks.sink import CallingSink, Sink
from engine.jit import policy
from engine.jit.policy import Role, When
from engine.runtime.tasks.task import TaskContext

if TYPE_CHECKING:
    from engine.jit.runtime.key_functions import Call
    from engine.jit.runtime.machine import Machine
    from engine.jit.supervisor import Compiler

Function = tuple[Callable[..., Any], Any]
"""What the interpreter calls, and the context if it takes one."""


class _History:
    """What this process has learnt about one function of a stage, for the later splits and tasks that it runs."""

    def __init__(self, role: Role) -> None:
        self.role = role
        self.compiler: Compiler | None = None
        self.interpreted_seconds = 0.0
        self.input_bytes = 0

    @contextmanager
    def interpreting(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        self.interpreted_seconds += time.thread_time() - started

    def is_slow(self, when: When) -> bool:
        return when is not When.NEVER and self.interpreted_seconds >= policy.MIN_INTERPRETED_SECONDS


_histories: WeakKeyDictionary[object, dict[Role, _History]] = WeakKeyDictionary()


def _history(template: object, role: Role) -> _History:
    return _histories.setdefault(template, {}).setdefault(role, _History(role))


@contextmanager
def _machine(
    history: _History,
    functions: Sequence[Function],
    out: Sink | None,
    context: TaskContext,
    is_last: bool = True,
    settle: Callable[[], None] | None = None,
) -> Iterator["Machine"]:
    from engine.jit.program import Mapping
    from engine.jit.supervisor import Compiler, Supervisor, Surroundings

    plan, role = context.plan, history.role
    compiler = history.compiler = history.compiler or Compiler(plan.jit, role)
    fold = plan.shuffle.fold(context.meter) if is_last and role in (Role.MAPPER, Role.COMBINER) else None
    returns = context.jit_returns if role in (Role.MAPPER, Role.REDUCER) else Counter[str]()
    only_numbers = fold is not None and fold.takes_only_numbers
    # A writer in Python gets the objects themselves, and a job that skips records stores them twice.
    tells_copies = isinstance(out, CallingSink) or settle is not None
    compile_function = context.host.compile_function
    around = Surroundings(context, out, is_last, only_numbers, settle, compile_function, returns, tells_copies)
    supervisor = Supervisor(compiler, [Mapping(*function) for function in functions], around)
    try:
        yield supervisor.machine
        supervisor.review()
    finally:
        supervisor.machine.release()
        if compiler.faults:
            context.built_in["JIT_FAULTS"] = compiler.faults


@contextmanager
def compiled(
    template: object,
    calls: Sequence[Function],
    interpreter: Sink,
    out: Sink,
    is_last: bool,
    settle: Callable[[], None] | None,
    context: TaskContext,
) -> Iterator[Sink]:
    """The sink for the records of one split. `jit.supervisor.Surroundings` describes the arguments."""
    when, history = context.plan.jit.when, _history(template, Role.MAPPER)
    if not (when.is_from_start or history.is_slow(when)):
        with history.interpreting():
            yield interpreter
        return

    from engine.jit.runtime.sink import CompiledMapper

    with _machine(history, calls, out, context, is_last, settle) as machine:
        earlier = context.gauges.get("JIT_MAP_RECORDS", int)()
        context.gauges["JIT_MAP_RECORDS"] = lambda: earlier + machine.compiled_records
        sink = CompiledMapper(context.meter, machine, interpreter)
        yield sink
        sink.flush()


def reduce_in_python(
    function: Function, groups: Groups, size: int, out: Sink, context: TaskContext, combining: bool
) -> None:
    """Call a reducer or a combiner for each of the groups, which take about `size` bytes."""

    def interpret(groups: Groups, out: Sink, most: int = -1) -> None:
        reduce_groups(groups, *function, out, combining, most)

    plan, jit = context.plan, context.plan.jit
    history = _history(plan.reducer.make, Role.COMBINER if combining else Role.REDUCER)
    history.input_bytes += size
    if jit.faults:
        context.built_in["JIT_FAULTS"] = jit.faults
    if jit.folds:
        context.gauges["JIT_REDUCE_GROUPS"] = lambda: groups.groups
    if not (jit.pays_for_reducing(history.input_bytes) or history.is_slow(jit.when)):
        with history.interpreting():
            return interpret(groups, out)

    from engine.jit.runtime.held_values import HeldValues
    from engine.jit.runtime.reducing import reduce_compiled

    with _machine(history, [function], out, context) as machine:
        if not (combining or jit.folds):
            context.gauges["JIT_REDUCE_GROUPS"] = lambda: machine.compiled_records
        reduce_compiled(machine, groups, HeldValues(jit.memory // 2, plan.folders.scratch), interpret)


class KeyFunctions(ExitStack):
    """A map task's partitioner, `sort_key` and `sort_values`, each compiled once it has been called often enough."""

    def __init__(self, context: TaskContext) -> None:
        super().__init__()
        self._context, shuffle = context, context.plan.shuffle
        partitioning, sorting = shuffle.partitioner.make(), shuffle.sort_key.make() if shuffle.sort_key else None
        self.ranking: ValueRanking | None = None
        if context.plan.jit.when.is_from_start and not shuffle.has_native_order:
            from engine.jit.runtime import key_functions

            if isinstance(partitioning, PythonPartitioning):
                call = self._call(partitioning.function, Role.PARTITIONER)
                partitioning = key_functions.CompiledPartitioning(call, partitioning)
            if isinstance(sorting, PythonKeySorting):
                sorting = key_functions.CompiledKeySorting(self._call(sorting.function, Role.SORT_KEY), sorting)
            if callable(shuffle.sort_values):
                self.ranking = key_functions.CompiledValueRanking(self._call(shuffle.sort_values, Role.SORT_VALUES))
        self.order = partial(Order, shuffle.partitions, partitioning, sorting, shuffle.sort_values)

    def _call(self, function: Callable[..., Any], role: Role) -> "Call":
        from engine.jit.runtime.key_functions import Call

        context, history = self._context, _history(self._context.plan.reducer.make, role)
        is_due = context.plan.jit.when is When.ALWAYS or history.compiler is not None
        machine = _machine(history, [(function, None)], None, context)
        return Call(partial(self.enter_context, machine), 0 if is_due else policy.MIN_KEY_FUNCTION_CALLS)
