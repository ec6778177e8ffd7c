"""Puts a job's plan into words, for `job.explain()` and `mrengine explain`. It runs none of the user's code."""

from collections.abc import Iterator, Sequence
from typing import Any

from engine.context import Context
from engine.formats.file_output import FileOutputFormat
from engine.formats.text.input import TextInputFormat
from engine.formats.text.output import TextOutputFormat
from engine.jit.policy import MIN_INPUT_BYTES, MIN_STUDIED_BYTES, Role, When
from engine.plan.compiling import proofs_for, when_to_compile, with_proofs
from engine.plan.copying import Template
from engine.plan.describe import StepPlan, lists_without_users_code, name_of
from engine.plan.inputs import grouped
from engine.plan.plan import InputSource, StagePlan, plan_job
from engine.plan.schedule import SMALL_JOB_BYTES, Capacity, needs_workers, stays_in_caller
from engine.plan.settings import Settings
from engine.plan.splitting import Splitting, split_inputs
from engine.plan.stage import Stage
from engine.printable import printable_lines

_Line = str | tuple[str, str, str, str]
"""Some text, or a step's row: its role, its name, how it runs and why."""


def explain_job(stages: Sequence[Stage], input: object, has_output: bool, settings: Settings) -> str:
    """The plan as text. The input is listed for its size, unless it is None or listing would run the user's code."""
    inputs, format = grouped(input, stages[0]), stages[-1].output_format or TextOutputFormat()
    is_local, splitting = settings.runner is None, None
    plan = plan_job(stages, inputs, format, is_local, has_streams=False)
    if input is not None and all(lists_without_users_code(each.format) for each in inputs):
        splitting = split_inputs(plan.stages[0], [each.path for each in inputs], settings.split_size)
        plan = plan_job(stages, inputs, format, is_local, splitting.has_streams())

    size = f"{splitting.total:,} bytes" if splitting and splitting.total else "size unknown"
    lines: list[_Line] = [f"Input: {'not given' if input is None else size}"]
    if is_local and not (splitting or settings.workers == 0 or needs_workers(settings, in_background=False)):
        lines.append(f"A stage with up to {SMALL_JOB_BYTES >> 20} MB of input runs in the calling thread.")
    if input is not None and not has_output and isinstance(format, FileOutputFormat):
        lines.append(f"With no output, the result keeps the pairs in place of {name_of(format)}.")
    for number, stage in enumerate(plan.stages, 1):
        is_added = " (added, since one writer has to take every pair)" * (number > len(stages))
        lines += ["", f"Stage {number} of {len(plan.stages)}: {stage.name}{is_added}"]
        lines += _stage_lines(stage, settings, splitting if number == 1 else None)
    return printable_lines(_aligned(lines))


def _aligned(lines: list[_Line]) -> str:
    rows = [line for line in lines if isinstance(line, tuple)]
    role, name, how = (max(len(row[column]) for row in rows) for column in range(3))
    template = f"    {{:{role}}}  {{:{name}}}  {{:{how}}}  {{}}"
    return "\n".join(line if isinstance(line, str) else template.format(*line) for line in lines)


def _stage_lines(stage: StagePlan, settings: Settings, splitting: Splitting | None) -> Iterator[_Line]:
    proofs = proofs_for(stage, settings.jit, splitting.expected_bytes if splitting else MIN_STUDIED_BYTES)
    stage = stage if proofs is None else with_proofs(stage, proofs)
    shuffle = stage.shuffle
    yield f"  Map {_placement(stage.native_map, settings, splitting)}"
    for source in stage.sources:
        yield _row("reader", source.reader)
        yield from _mapper_lines(stage, source, settings, splitting)
    if not stage.map_only:
        if shuffle.partitions > 1:
            yield from _rule_lines("partitioner", shuffle.partitioner, Role.PARTITIONER, settings)
        if shuffle.sort_key:
            yield from _rule_lines("sort key", shuffle.sort_key, Role.SORT_KEY, settings)
        if callable(shuffle.sort_values):
            row = "value order", name_of(shuffle.sort_values), "Python", "a function"
            yield from _function_lines(row, (shuffle.sort_values, None), Role.SORT_VALUES, settings)
        elif shuffle.sort_values:
            yield "value order", "ascending", "native", "built in"
        if shuffle.folding_step:
            yield "fold", shuffle.folding_step.name, "native", "combines the values of a key wherever they meet"
        if shuffle.combiner:
            yield from _reducer_lines(shuffle.combiner, Role.COMBINER, settings)
        yield f"  Reduce {_placement(stage.native_reduce, settings, splitting)}"
        yield f"  {shuffle.partitions:,} partition{'s' * (shuffle.partitions > 1)}, {_sharing(stage)}"
        yield from _reducer_lines(stage.reducer, Role.REDUCER, settings)
        if proofs and proofs.why_no_fold:
            yield f"      not folded: {proofs.why_no_fold}"
        if proofs and not stage.parallel_reduce:
            yield f"      not on all cores: {proofs.why_not_parallel}"
        if not (proofs or stage.reducer.has_sink or settings.jit is False):
            yield f"      from {MIN_STUDIED_BYTES >> 20} MB of input on, it may be folded or run on all cores"
    yield _row("writer", stage.writer)


def _placement(native: bool, settings: Settings, splitting: Splitting | None) -> str:
    if settings.runner is not None:
        return "on the cluster's executors"
    if settings.workers == 0:
        return "in the calling thread, since workers is 0"
    if splitting and stays_in_caller(splitting, settings, in_background=False, workers_may_differ=False):
        return "in the calling thread, since the input is small"
    slots, _, placement = Capacity.local(settings, native, in_caller=False)
    assert placement is not None
    return f"{placement.value}, {slots} at a time, since {'no' if native else 'some'} step runs Python code"


def _sharing(stage: StagePlan) -> str:
    if stage.parallel_reduce:
        why = ", since the reducer keeps nothing between keys" * stage.jit.is_independent
        return f"cut into ranges of keys that many tasks share{why}"
    if not stage.output_format.joinable:
        return "with one task for each, since the output cannot be written in pieces"
    return "with one task for each, since the reducer may keep state between keys"


def _row(role: str, step: StepPlan) -> tuple[str, str, str, str]:
    hooks = "".join(f"; {hook}() is Python" for hook in step.hooks)
    return role, step.name, step.traits.runs_as.value, step.traits.why + hooks


def _reducer_lines(step: StepPlan, role: Role, settings: Settings) -> Iterator[_Line]:
    call = step.call(step.make.original, Context()) if isinstance(step.make, Template) and not step.has_sink else None
    return _function_lines(_row(role.value, step), call, role, settings)


def _rule_lines(name: str, step: StepPlan, role: Role, settings: Settings) -> Iterator[_Line]:
    return _function_lines(_row(name, step), None if step.native else (step.make().function, None), role, settings)


def _function_lines(row: tuple[str, str, str, str], call: Any, role: Role, settings: Settings) -> Iterator[_Line]:
    """`call` is the step's Python function and its context, or None if it has no such function."""
    if call is None or settings.jit is False:
        yield row
        return
    from engine.jit.explaining import explain_mappers

    compiles, reasons = explain_mappers([call], role=role)
    label, name, how, why = row
    verdict = "compiled always" if settings.jit else "compiled where it has enough to do"
    yield label, name, "compiles" if compiles else how, f"{why}; {verdict if compiles else 'it does not compile'}"
    yield from (f"      left to the interpreter: {reason}" for reason in reasons)


def _mapper_lines(
    stage: StagePlan, source: InputSource, settings: Settings, splitting: Splitting | None
) -> Iterator[_Line]:
    chain, compiles, verdict = source.mapper, False, "not compiled, since jit is off"
    reasons: list[str] = []
    if not chain.can_compile:
        verdict = "not compiled, since its chain has a built-in or batch mapper before a Python one"
    elif settings.jit is not False:
        from engine.jit.explaining import explain_mappers

        mappers = zip(chain.steps, chain.make.original, strict=True)
        calls = [step.call(mapper, Context()) for step, mapper in mappers if not step.has_sink]
        compiles, reasons = explain_mappers(calls, _typical_record(source))
        verdict = _when(stage, settings, splitting) if compiles else "it does not compile"
    for step in chain.steps:
        role, name, how, why = _row("mapper", step)
        if not step.has_sink:
            how, why = "compiles" if compiles else how, f"{why}; {verdict}"
        yield role, name, how, why
    yield from (f"      left to the interpreter: {reason}" for reason in reasons)


def _when(stage: StagePlan, settings: Settings, splitting: Splitting | None) -> str:
    when = when_to_compile(stage, settings.jit, splitting.expected_bytes if splitting else 0)
    if when is When.ONCE_SLOW and not splitting:
        return f"compiled at the start from {MIN_INPUT_BYTES >> 20} MB of input, and otherwise {when.value}"
    return f"compiled {when.value}"


def _typical_record(source: InputSource) -> tuple[Any, Any] | None:
    """A record with the types of all that the reader gives, if those are known."""
    if isinstance(source.format, TextInputFormat) and source.reader.native:
        return 0, b"" if source.format.text_options.encoding is None else ""
    return None
