"""Decides when a stage's Python mappers are compiled. A job that it would not pay for never imports the compiler."""

import os
import sys
from typing import Any

from engine.errors import JobError
from engine.jit.policy import MIN_INPUT_BYTES, JitPlan, When
from engine.plan.plan import StagePlan


def jit_option(jit: object, in_calling_thread: bool) -> bool | None:
    """The option `jit` of a run: True, False, or None for wherever it pays."""
    if jit is None:
        variable = os.environ.get("MRENGINE_JIT", "")
        if variable not in ("", "0", "1"):
            raise JobError(f"MRENGINE_JIT must be 0 or 1, not {variable!r}")
        jit = variable == "1" if variable else False if in_calling_thread or _is_traced() else None
    if not (jit is None or isinstance(jit, bool)):
        raise JobError(f"jit must be True, False or None, not {jit!r}")
    return jit


def _is_traced() -> bool:
    """Whether a debugger, a profiler or a coverage tool is watching, which compiled code would leave blind."""
    monitoring: Any = getattr(sys, "monitoring", None)
    return bool(sys.gettrace() or sys.getprofile() or (monitoring and any(map(monitoring.get_tool, range(3)))))


def when_to_compile(stage: StagePlan, jit: bool | None, input_bytes: int) -> When:
    if jit is False or not any(source.mapper.can_compile for source in stage.sources):
        return When.NEVER
    return When.ALWAYS if jit else When.AT_START if input_bytes >= MIN_INPUT_BYTES else When.ONCE_SLOW


def plan_jit(stage: StagePlan, jit: bool | None, input_bytes: int, memory: int) -> JitPlan:
    """`memory` is for each worker's compiled code."""
    if (when := when_to_compile(stage, jit, input_bytes)) is When.NEVER:
        return JitPlan()
    import linecache

    paths = {step.file for source in stage.sources for step in source.mapper.steps if step.file and not step.has_sink}
    # A notebook keeps its cells only in this cache, with no time of change.
    paths |= {path for path, entry in list(linecache.cache.items()) if len(entry) > 1 and entry[1] is None}
    return JitPlan(when, {path: "".join(linecache.getlines(path)) for path in paths}, memory)
