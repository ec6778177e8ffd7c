"""Finds the step of a chain, and the record, that a failure comes from. It runs only after one."""

import traceback
from collections.abc import Sequence
from typing import Any

from engine._core.calls.origins import Origins, waiting_pairs
from engine._core.sinks.sink import Sink
from engine.errors import EngineError, describe
from engine.mapper import takes_batches
from engine.runtime.tasks.task import TaskContext

Link = tuple[Any, Sink, Sink]
"""A mapper, its sink, and the sink that it feeds. The mapper is None for a sink of the engine's own."""


def step_name(step: Any) -> str | None:
    """What its user calls a mapper or a reducer, if anything."""
    step = getattr(step, "func", step) if type(step).__name__ == "partial" else step
    name = str(getattr(step, "__name__", type(step).__name__))
    is_internal = name.startswith("_") and _is_built_in(step)
    return None if step is None or name == "<lambda>" or is_internal else name


def can_repeat(mapper: Any) -> bool:
    """Whether it can be given a pair again with no effect and the same outcome."""
    return _is_built_in(mapper) and takes_batches(mapper) and mapper.native and mapper.one_at_a_time


def _is_built_in(step: Any) -> bool:
    return type(step).__module__.startswith("engine.lib.")


def name_culprit(error: EngineError, links: Sequence[Link], guarded_count: int, context: TaskContext) -> None:
    """Give a mapper's error its step. The first `guarded_count` links have had their record named already."""
    cause = error.__cause__
    if cause is None or error.role != "mapper":
        return
    # Native mappers work on a batch of pairs, long after those came. Each pair is tried again alone.
    for number, (mapper, sink, _) in reversed(list(enumerate(links))):
        for index, pair in enumerate(waiting_pairs(sink) if can_repeat(mapper) else ()):
            if _fails_alike(mapper, pair, cause, context):
                error.step = step_name(mapper)
                if number >= guarded_count:
                    before = links[number - 1][1] if number else None
                    error.record, error.line = pair, None
                    context.located(error, before.offset_of(index) if isinstance(before, Origins) else None)
                return
    mappers = [mapper for mapper, _, _ in links if mapper is not None]
    running = [frame.f_code for frame, _ in traceback.walk_tb(cause.__traceback__)]
    suspects = [mapper for mapper in mappers if _code_of(mapper) in running][-1:] or mappers
    names = [step_name(mapper) for mapper in suspects]
    error.step = None if None in names else " or ".join(map(str, names)) or None


def _fails_alike(mapper: Any, pair: tuple[Any, Any], cause: BaseException, context: TaskContext) -> bool:
    try:
        mapper.map(*pair, context)
    except Exception as error:
        return describe(error) == describe(cause)
    return False


def _code_of(mapper: Any) -> object:
    """The code that runs for each record or batch, if that is Python."""
    for name in ("map_batch", "map", "func", "__call__"):
        if code := getattr(getattr(mapper, name, None), "__code__", None):
            return code
    return getattr(mapper, "__code__", None)
