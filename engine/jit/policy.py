"""When compiling pays. A job that it would not pay for imports nothing else of the compiler."""

import os
import sys
from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

from engine.errors import JobError

# Compiling takes about 0.15 s of CPU time, which is lost if every record then goes back to the interpreter.
MIN_INPUT_BYTES = 64 << 20
MIN_INTERPRETED_SECONDS = 2.0


class When(Enum):
    """When a stage's Python mappers are compiled."""

    NEVER = "never"
    ONCE_SLOW = "once a worker has spent two seconds on them"
    AT_START = "at the start, and used while that is faster"
    ALWAYS = "always"


class JitPlan(NamedTuple):
    when: When = When.NEVER
    sources: dict[str, str] = {}  # noqa: RUF012
    """The text of the mappers' files and of a notebook's cells, which a worker may have no other way to read."""
    memory: int = 0
    """For each worker's compiled code to work in."""


def chosen(jit: object, in_calling_thread: bool) -> bool | None:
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


def plan_jit(jit: bool | None, input_bytes: int, functions: Iterable[Any], memory: int) -> JitPlan:
    """For a stage whose Python mappers are those functions."""
    paths = {code.co_filename for function in functions if (code := getattr(function, "__code__", None))}
    if jit is False:
        return JitPlan()
    when = When.ALWAYS if jit else When.AT_START if input_bytes >= MIN_INPUT_BYTES else When.ONCE_SLOW
    import linecache

    paths |= {path for path, entry in list(linecache.cache.items()) if len(entry) > 1 and entry[1] is None}
    return JitPlan(when, {path: "".join(linecache.getlines(path)) for path in paths}, memory)
