"""The options of one run."""

import os
import sys
from typing import Any, NamedTuple, Self, TypedDict

from engine.errors import JobError
from engine.plan.budget import total_memory, worker_count
from engine.sizes import Size, parse_size
from engine.storage.urls import is_url, parsed_path


class RunOptions(TypedDict, total=False):
    """The types of the options that `Job.run` describes."""

    workers: int | None
    memory: Size | None
    split_size: Size | None
    scratch: str | os.PathLike[str] | None
    overwrite: bool
    skip_errors: int
    attempts: int
    task_timeout: float | None
    progress: bool | None
    runner: Any
    jit: bool | None


class Settings(NamedTuple):
    workers: int
    workers_chosen: bool
    """Whether the user set them. Even a small job then keeps users' code out of the calling process."""
    memory: int
    split_size: int | None
    scratch: str | None
    overwrite: bool
    skip_errors: int
    attempts: int
    task_timeout: float | None
    progress: bool | None
    runner: Any
    jit: bool | None

    @classmethod
    def of(cls, options: RunOptions) -> Self:
        if unknown := options.keys() - RunOptions.__optional_keys__:
            raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(RunOptions.__annotations__)}")
        workers, memory, split_size = options.get("workers"), options.get("memory"), options.get("split_size")
        scratch, timeout = parsed_path(options.get("scratch")), options.get("task_timeout")
        if is_url(scratch):
            raise JobError("scratch must be a local folder, not a URL")
        memory = total_memory(None if memory is None else parse_size(memory, "memory"))
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise JobError(f"task_timeout must be a number of seconds above zero, not {timeout!r}")
        if timeout and workers == 0:
            raise JobError("task_timeout needs workers, since nothing can end a task in the calling thread")
        if not hasattr(runner := options.get("runner"), "run_stage") and runner is not None:
            raise JobError(f"runner must be a runner, such as SparkRunner(spark), not {runner!r:.80}")
        return cls(
            workers=worker_count(None if workers is None else _count("workers", workers, 0), memory),
            workers_chosen=workers is not None,
            memory=memory,
            split_size=None if split_size is None else parse_size(split_size, "split_size"),
            scratch=None if scratch is None else os.fspath(scratch),
            overwrite=options.get("overwrite", False),
            skip_errors=_count("skip_errors", options.get("skip_errors", 0), 0),
            attempts=_count("attempts", options.get("attempts", 4), 1),
            task_timeout=timeout,
            progress=options.get("progress"),
            runner=runner,
            jit=_jit_option(options.get("jit"), in_calling_thread=workers == 0),
        )


def _jit_option(jit: object, in_calling_thread: bool) -> bool | None:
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


def _count(option: str, value: object, minimum: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < minimum:
        raise JobError(f"{option} must be a whole number, {minimum} or more, not {value!r}")
    return value
