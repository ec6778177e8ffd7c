"""Decides when a stage's Python mappers are compiled. A job that it would not pay for never imports the compiler."""

from engine.jit.policy import MIN_INPUT_BYTES, JitPlan, When
from engine.plan.budget import Budget
from engine.plan.plan import StagePlan
from engine.plan.settings import Settings


def when_to_compile(stage: StagePlan, jit: bool | None, input_bytes: int) -> When:
    if jit is False or not any(source.mapper.can_compile for source in stage.sources):
        return When.NEVER
    return When.ALWAYS if jit else When.AT_START if input_bytes >= MIN_INPUT_BYTES else When.ONCE_SLOW


def plan_jit(stage: StagePlan, settings: Settings, input_bytes: int) -> JitPlan:
    if (when := when_to_compile(stage, settings.jit, input_bytes)) is When.NEVER:
        return JitPlan()
    import linecache

    paths = {step.file for source in stage.sources for step in source.mapper.steps if step.file and not step.has_sink}
    # A notebook keeps its cells only in this cache, with no time of change.
    paths |= {path for path, entry in list(linecache.cache.items()) if len(entry) > 1 and entry[1] is None}
    memory = Budget(settings.memory, settings.workers or 1).compiled_code
    return JitPlan(when, {path: "".join(linecache.getlines(path)) for path in paths}, memory)
