"""Puts a compiled mapper in front of the interpreted one, when the stage's plan says so."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from engine._core.sinks.sink import Sink
from engine.jit.policy import MIN_INTERPRETED_SECONDS, When
from engine.plan.plan import Template
from engine.runtime.tasks.task import TaskContext

if TYPE_CHECKING:
    from engine.jit.supervisor import Compiler

# What this process has learnt about a stage's mappers, for the later splits and tasks that it runs.
_compilers: "WeakKeyDictionary[Template, Compiler]" = WeakKeyDictionary()
_interpreted_seconds: WeakKeyDictionary[Template, float] = WeakKeyDictionary()


@contextmanager
def compiled(
    template: Template,
    calls: Sequence[tuple[Callable[..., Any], Any]],
    interpreter: Sink,
    out: Sink,
    is_last: bool,
    settle: Callable[[], None] | None,
    context: TaskContext,
) -> Iterator[Sink]:
    """The sink for the records of one split. `jit.supervisor.Surroundings` describes the arguments."""
    when, spent = context.plan.jit.when, _interpreted_seconds.get(template, 0.0)
    if when is When.NEVER or (when is When.ONCE_SLOW and spent < MIN_INTERPRETED_SECONDS):
        started = time.thread_time()
        yield interpreter
        _interpreted_seconds[template] = spent + time.thread_time() - started
        return

    from engine.jit.program import Mapping
    from engine.jit.runtime.sink import CompiledMapper
    from engine.jit.supervisor import Compiler, Supervisor, Surroundings

    compiler = _compilers.get(template) or _compilers.setdefault(template, Compiler(context.plan.jit))
    fold = context.plan.shuffle.fold(context.meter)
    only_numbers = is_last and fold is not None and fold.takes_only_numbers
    compile_function, returns = context.host.compile_function, context.jit_returns
    around = Surroundings(context, out, is_last, only_numbers, settle, compile_function, returns)
    supervisor = Supervisor(compiler, [Mapping(*call) for call in calls], around)
    machine, earlier = supervisor.machine, context.gauges.get("JIT_MAP_RECORDS", int)()
    context.gauges["JIT_MAP_RECORDS"] = lambda: earlier + machine.compiled_records
    sink = CompiledMapper(context.meter, machine, interpreter)
    try:
        yield sink
        sink.flush()
        supervisor.review()
    finally:
        machine.release()
        if compiler.faults:
            context.built_in["JIT_FAULTS"] = compiler.faults
