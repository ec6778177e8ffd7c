"""Describes each step of a job. This is the only module that inspects users' mappers, reducers, rules and formats.

It reads documented methods from an object's type, and the reserved names that `engine/traits.py` lists. What a built-in
class says about itself holds for a subclass only if the method that it stands for is not overridden.
"""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from types import CodeType, MethodType
from typing import Any, NamedTuple

from engine._core.calls.mapping import feed_pairs
from engine._core.shuffle.order import PythonKeySorting, PythonPartitioning
from engine._core.sinks.sink import Sink
from engine.callables import bind, is_built_in
from engine.context import Context
from engine.formats.input import RecordReader
from engine.mapper import Mapper, SinkMapper, Step, parts_of
from engine.partitioner import Partitioner
from engine.plan.copying import Template
from engine.reducer import Reducer, SinkReducer
from engine.traits import RunsAs, Traits


class StepPlan(NamedTuple):
    """How one reader, mapper, combiner, partitioner, sort key, reducer or writer runs."""

    name: str
    traits: Traits
    make: Callable[[], Any] = type(None)
    """Gives a task its own reducer, or its rule for keys. It can be pickled. Mappers are made by their `ChainPlan`."""
    has_sink: bool = False
    """Whether a mapper or a reducer works through the sink that it opens. If not, `call` gives what to call."""
    method: str = ""
    """The method that Python code starts in, unless the step is a function."""
    hooks: tuple[str, ...] = ()
    """Which of `setup` and `cleanup` it defines."""
    is_built_in: bool = False
    """Whether its class is the engine's own, and no subclass of the user's."""
    runs_program: bool = False
    file: str | None = None
    """Where its Python code is."""

    @property
    def native(self) -> bool:
        """Whether it runs no Python code for each record and none of the user's, so that threads may share it."""
        return self.traits.runs_as is not RunsAs.PYTHON and not self.hooks

    @property
    def can_repeat(self) -> bool:
        """Whether a mapper can be given a pair again, with no effect and the same outcome."""
        return self.is_built_in and self.native and self.traits.finishes_each_record

    @property
    def name_in_errors(self) -> str | None:
        """Its name, if its user would know it by that."""
        is_internal = self.is_built_in and (self.name.startswith("_") or self.name == "identity")
        return None if is_internal or self.name == "<lambda>" else self.name

    def call(self, step: Any, context: Context) -> tuple[Callable[..., Any], Context | None]:
        """What to call with a key and a value in `step`, a copy of this step, and the third argument, if any."""
        return (getattr(step, self.method), context) if self.method else bind(step, context)


class ChainPlan(NamedTuple):
    """The mappers that a record passes through in turn. The identity has none."""

    steps: tuple[StepPlan, ...]
    make: Template
    """Gives a task its own mappers. They are copied together, so they still share what they shared."""

    @property
    def native(self) -> bool:
        return all(step.native for step in self.steps)

    @property
    def per_split(self) -> bool:
        return any(step.traits.per_split for step in self.steps)

    @property
    def guarded_count(self) -> int:
        """How many of the first mappers finish each record before the next begins, so that a failure can name it.

        They reach to the last mapper that is called for each record, unless one before it cannot work that way.
        """
        able = takewhile(lambda step: step.traits.finishes_each_record, self.steps)
        return max((number for number, step in enumerate(able, 1) if not step.has_sink), default=0)

    @property
    def can_compile(self) -> bool:
        """Whether some mappers are called for each record, and all of those come before any other kind."""
        has_sinks = [step.has_sink for step in self.steps]
        return not all(has_sinks) and has_sinks == sorted(has_sinks)


def describe_mapper(mapper: Any) -> ChainPlan:
    """Describe a Mapper, a function, a chain or None."""
    parts = parts_of(mapper)
    steps = tuple(_describe_step(part, Mapper, SinkMapper, "map") for part in parts)
    return ChainPlan(steps, Template(parts, is_shared=all(step.native for step in steps)))


def describe_reducer(reducer: Any, as_combiner: bool = False) -> StepPlan:
    """Describe a Reducer, a function or None."""
    step: Any = SinkReducer() if reducer is None else reducer
    plan = _describe_step(step, Reducer, SinkReducer, "reduce")
    if as_combiner and plan.runs_program:
        step = step.__mrengine_combiner__()
    return plan._replace(name="identity" if reducer is None else plan.name, make=Template(step, plan.native))


def _describe_step(step: Any, base: type, sink_base: type, method: str) -> StepPlan:
    kind = type(step)
    if not issubclass(kind, base):
        return StepPlan(name_of(step), Traits(RunsAs.PYTHON, "a function", parallel=False), file=_file_of(step, ""))
    hooks = tuple(hook for hook in ("setup", "cleanup") if getattr(kind, hook) is not getattr(Step, hook))
    declared: Traits | None = step.__mrengine_traits__ if issubclass(kind, sink_base) else None
    if declared and getattr(kind, method) is getattr(sink_base, method):
        traits, has_sink = declared, True
        method = "map_batch" if declared.runs_as is RunsAs.PYTHON and not declared.finishes_each_record else method
    else:
        why = f"{method}() is overridden" if declared else f"a {base.__name__} class"
        traits, has_sink = Traits(RunsAs.PYTHON, why, per_split=True, parallel=False), False
    runs_program = declared is not None and declared.runs_as is RunsAs.PROGRAM
    plan = StepPlan(name_of(step), traits, has_sink=has_sink, method=method, hooks=hooks, runs_program=runs_program)
    return plan._replace(is_built_in=is_built_in(kind), file=_file_of(step, method))


def code_of(step: Any, method: str) -> CodeType | None:
    """The Python code that a step starts in, given its plan's `method`."""
    function = _unwrapped(_attribute(step, method) if method else step)
    code: CodeType | None = _attribute(function, "__code__") or _attribute(type(function).__call__, "__code__")
    return code


def _file_of(step: Any, method: str) -> str | None:
    return code.co_filename if (code := code_of(step, method)) else None


def describe_partitioner(partitioner: Any) -> StepPlan:
    """Describe a Partitioner, a function of a key and a count, or None. `make` gives a Partitioning."""
    rule = Partitioner() if partitioner is None else partitioner
    if not isinstance(rule, Partitioner):
        return _python_rule(rule, "a function", partial(PythonPartitioning, rule))
    if type(rule).partition is not Partitioner.partition:
        return _python_rule(rule, "partition() is overridden", partial(PythonPartitioning, rule.partition))
    return StepPlan(name_of(rule), Traits(), rule.__mrengine_rule__)


def describe_sort_key(sort_key: Any) -> StepPlan | None:
    """Describe a function of a key, or a native order; anything else gives None. `make` gives a KeySorting."""
    if hasattr(type(sort_key), "__mrengine_rule__"):
        return StepPlan(name_of(sort_key), Traits(), sort_key.__mrengine_rule__)
    return _python_rule(sort_key, "a function", partial(PythonKeySorting, sort_key)) if callable(sort_key) else None


def _python_rule(rule: object, why: str, make: Callable[[], Any]) -> StepPlan:
    return StepPlan(name_of(rule), Traits(RunsAs.PYTHON, why), make)


def describe_format(format: Any, method: str) -> StepPlan:
    """Describe an input format's `reader` or an output format's `writer`."""
    if is_overridden(format, method):
        traits = Traits(RunsAs.PYTHON, f"{method}() is your own")
    elif format.__mrengine_native__:
        traits = Traits()
    else:
        traits = Traits(RunsAs.PYTHON, "built in, but it calls Python for each record")
    return StepPlan(name_of(format), traits)


def is_overridden(obj: object, *methods: str) -> bool:
    """Whether any of these methods of an object is the user's code."""
    return not all(is_built_in(_definer(obj, method)) for method in methods)


def lists_without_users_code(format: object) -> bool:
    """Whether an input format makes its splits with the engine's code alone."""
    return not is_overridden(format, "splits", "accepts", "splittable")


def feed_records(reader: Any, sink: Sink) -> None:
    """Put all of a reader's records into a sink: in batches if the reader is the engine's own, or else one by one."""
    is_own = isinstance(reader, RecordReader) and not is_overridden(reader, "__iter__")
    (_definer(reader, "__iter__").feed if is_own else feed_pairs)(reader, sink)


def name_of(step: object) -> str:
    """The name of a function, or of an object's class."""
    step = _unwrapped(step)
    return str(_attribute(step, "__name__") or type(step).__name__)


def _unwrapped(step: Any) -> Any:
    step = step.func if isinstance(step, partial) else step
    return step.__func__ if isinstance(step, MethodType) else step


def _attribute(obj: object, name: str) -> Any:
    """An attribute or None, without asking a `__getattr__` of the user's."""
    try:
        return object.__getattribute__(obj, name)
    except AttributeError:
        return None


def _definer(obj: object, method: str) -> Any:
    """The class that an object has this method from."""
    return next((kind for kind in type(obj).__mro__ if method in vars(kind)), Step)
