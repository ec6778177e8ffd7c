"""Finds the step of a chain, and the record, that a failure comes from. It runs only after one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine._core.calls.origins import Origins, waiting_pairs
from engine._core.sinks.sink import Sink
from engine.errors import EngineError, describe
from engine.plan.describe import StepPlan, code_of
from engine.runtime.tasks.task import TaskContext


class Link(NamedTuple):
    """One sink of a running chain."""

    sink: Sink
    out: Sink
    """The sink that it feeds."""
    plan: StepPlan | None = None
    """The plan is None for a sink that the engine has put between two mappers."""
    mapper: Any = None


def name_culprit(error: EngineError, links: Sequence[Link], guarded_count: int, context: TaskContext) -> None:
    """Give a mapper's error its step. The first `guarded_count` links have had their record named already."""
    cause = error.__cause__
    if cause is None or error.role != "mapper":
        return
    # Native mappers work on a batch of pairs, long after those came. Each pair is tried again alone.
    for number, (sink, _, plan, mapper) in reversed(list(enumerate(links))):
        for index, pair in enumerate(waiting_pairs(sink) if plan and plan.can_repeat else ()):
            if _fails_alike(mapper, pair, cause, context):
                error.step = plan.name_in_errors if plan else None
                if number >= guarded_count:
                    before = links[number - 1].sink if number else None
                    error.record, error.line = pair, None
                    context.located(error, before.offset_of(index) if isinstance(before, Origins) else None)
                return
    mappers = [(plan, mapper) for _, _, plan, mapper in links if plan]
    import traceback  # It is slow to import, and only a failure needs it.

    running = [frame.f_code for frame, _ in traceback.walk_tb(cause.__traceback__)]
    suspects = [(plan, mapper) for plan, mapper in mappers if code_of(mapper, plan.method) in running][-1:] or mappers
    names = [plan.name_in_errors for plan, _ in suspects]
    error.step = None if None in names else " or ".join(map(str, names)) or None


def _fails_alike(mapper: Any, pair: tuple[Any, Any], cause: BaseException, context: TaskContext) -> bool:
    try:
        mapper.map(*pair, context)
    except Exception as error:
        return describe(error) == describe(cause)
    return False
