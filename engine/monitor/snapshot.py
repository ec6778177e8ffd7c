"""Makes a job's record from its state.

Of the job's parts it keeps only the names. Their arguments, the command line and the environment may hold secrets.
"""

import os
import re
import time
from collections.abc import Collection, Iterable
from itertools import islice
from typing import TYPE_CHECKING

from engine.context import TASK_GROUP, Counters
from engine.errors import Cancelled, EngineError, OutputError, describe
from engine.mapper import parts_of
from engine.monitor.amounts import size
from engine.monitor.compiled_share import most_returned
from engine.monitor.folders import FORMAT
from engine.monitor.logs import Logs
from engine.monitor.memory import job_peak_memory
from engine.plan.describe import describe_mapper, name_of
from engine.plan.stage import Stage
from engine.process.signals import Terminated
from engine.runtime.driver import JobRun
from engine.runtime.state import AttemptState, JobState, StageState, most_telling

if TYPE_CHECKING:
    from engine.monitor.record import (
        AttemptRecord,
        CounterRecord,
        JobRecord,
        KeyRecord,
        PartitionRecord,
        PhaseRecord,
        StageRecord,
        Status,
    )

KEPT_PARTITIONS = 200
_KEPT_COUNTERS = 100  # Each attempt keeps this many of the user's own counters.
_KEPT_INPUTS = 10
_MAX_TEXT_LENGTH = 4000
_DOMINANT_SHARE, _MIN_DOMINANT_VALUES = 0.3, 10_000


def kept_attempts(state: JobState) -> set[AttemptState]:
    return most_telling([each for stage in state.stages for each in list(stage.attempts) if not each.stands_for])


def job_record(
    run: JobRun,
    id: str,
    started: float,
    ended: bool,
    error: BaseException | None,
    kept: Collection[AttemptState],
    logs: Logs,
) -> "JobRecord":
    state = run.state
    stages = [_stage(stage, progress, kept, logs) for stage, progress in zip(run.stages, state.stages, strict=True)]
    counters = Counters()
    for stage in stages:
        counters.add(stage["counters"])
    return {
        "format": FORMAT,
        "id": id,
        "name": _text(" | ".join(stage.name for stage in state.stages if not stage.internal), 200),
        "state": _status(ended, error),
        "started": started,
        "updated": time.time(),
        "error": "" if error is None else _text(str(error) if isinstance(error, EngineError) else describe(error)),
        "settings": _run_settings(run),
        "peak_memory": job_peak_memory(state.stages),
        "counters": _plain(counters),
        "stages": stages,
    }


def _status(ended: bool, error: BaseException | None) -> "Status":
    if error is None:
        return "succeeded" if ended else "running"
    # `head` closes its pipe early.
    reader_left = isinstance(error, OutputError) and isinstance(error.__cause__, BrokenPipeError)
    return "cancelled" if reader_left or isinstance(error, Cancelled | KeyboardInterrupt | Terminated) else "failed"


def _text(text: str, max_length: int = _MAX_TEXT_LENGTH) -> str:
    """Return the text cut to length, and without the user, the password and the query of any URL."""
    if "://" in text:
        text = re.sub(r"(?<=://)[^/\s]*@", "", text)
        text = re.sub(r"(://[^\s?]{0,2000})\?\S*", r"\1", text)
    return text if len(text) <= max_length else text[:max_length] + "..."


def _name_of(part: object) -> str:
    return _text(name_of(part), 200)


def _path_text(given: object) -> str:
    return _text(os.fsdecode(given), 500) if isinstance(given, str | os.PathLike) else f"<{type(given).__name__}>"


def _run_settings(run: JobRun) -> dict[str, str]:
    settings = run.settings
    paths = [path for input in run.inputs for path in input.path]
    more = f" and {len(paths) - _KEPT_INPUTS:,} more" if len(paths) > _KEPT_INPUTS else ""
    shown = {
        "input": ", ".join(map(_path_text, paths[:_KEPT_INPUTS])) + more,
        "output": run.output and ("a stream" if hasattr(run.output, "write") else _path_text(run.output)),
        "workers": settings.workers,
        "memory": size(settings.memory),
        "split_size": settings.split_size and size(settings.split_size),
        "scratch": settings.scratch,
        "overwrite": settings.overwrite or None,
        "skip_errors": settings.skip_errors,
        "attempts": settings.attempts,
        "task_timeout": settings.task_timeout,
        "runner": settings.runner and _name_of(settings.runner),
    }
    return {name: str(value) for name, value in shown.items() if value is not None}


def _stage_settings(stage: Stage) -> dict[str, str]:
    settings = {"mapper": ", ".join(_name_of(part) for part in parts_of(stage.mapper) if part is not None)}
    for option in ("combiner", "reducer", "input_format", "output_format", "partitioner", "sort_key", "sort_values"):
        value = getattr(stage, option)
        settings[option] = "" if value is None or value is False else "True" if value is True else _name_of(value)
    settings["map_only"] = "True" if stage.map_only else ""
    settings["partitions"] = "" if stage.map_only else str(stage.partitions)
    settings["parallel_reduce"] = "True" if stage.parallel_reduce else ""
    settings["files"] = _text(", ".join(stage.files), 500)
    return {name: value for name, value in settings.items() if value}


def _stage(stage: Stage, state: StageState, kept: Collection[AttemptState], logs: Logs) -> "StageRecord":
    attempts, counters = list(state.attempts), state.counters
    reduces = [attempt for attempt in state.counted() if attempt.kind == "reduce"]
    phases: list[PhaseRecord] = [
        {
            "name": phase,
            "share": state.share(phase),
            "bytes": sum(attempt.report.bytes_done for attempt in state.counted() if attempt.kind == phase),
            "times": _times(attempt for attempt in attempts if attempt.kind == phase),
        }
        for phase in state.phases()
    ]
    return {
        "name": _text(state.name, 200),
        "settings": _stage_settings(stage),
        "python_mapper": any(not (step.native or step.is_built_in) for step in describe_mapper(stage.mapper).steps),
        "most_returned": _text(most_returned(state), 500),
        "phases": phases,
        "counters": _plain(counters),
        "partition_count": 0 if stage.map_only else stage.partitions,
        "partitions": _partitions(state),
        "dominant_key": _dominant_key(reduces, counters[TASK_GROUP]["REDUCE_INPUT_RECORDS"], state),
        "attempt_count": sum(attempt.stands_for or 1 for attempt in attempts),
        "attempts": [_attempt(attempt, logs) for attempt in attempts if attempt in kept],
    }


def _times(attempts: Iterable[AttemptState]) -> dict[str, float]:
    times: dict[str, float] = {}
    for attempt in attempts:
        for name, seconds in attempt.report.times.items():
            times[name] = times.get(name, 0) + seconds
    return {name: round(seconds, 4) for name, seconds in times.items() if seconds}


def _partitions(state: StageState) -> "list[PartitionRecord]":
    sizes = state.partition_sizes()
    largest = sorted(range(len(sizes.bytes)), key=sizes.bytes.__getitem__, reverse=True)[:KEPT_PARTITIONS]
    return [{"number": n, "bytes": sizes.bytes[n], "records": sizes.records[n]} for n in sorted(largest)]


def _dominant_key(reduces: list[AttemptState], records: int, state: StageState) -> "KeyRecord | None":
    """Return the key that has a large share of all values. Keys are users' data, so no other is kept."""
    values, key = max((attempt.report.largest_group for attempt in reduces), default=(0, ""))
    if "reduce" not in state.finished:  # The reducers have not seen all the records yet.
        records = max(records, sum(a.report.counters[TASK_GROUP]["MAP_OUTPUT_RECORDS"] for a in state.counted()))
    return {"key": key, "values": values} if values >= max(_MIN_DOMINANT_VALUES, _DOMINANT_SHARE * records) else None


def _plain(counters: Counters) -> "CounterRecord":
    return {group: dict(amounts) for group, amounts in counters.items() if amounts}


def _attempt(attempt: AttemptState, logs: Logs) -> "AttemptRecord":
    report = attempt.report
    counters = _plain(Counters({TASK_GROUP: report.counters[TASK_GROUP]}))
    for (group, name), amount in islice(report.own_counters(), _KEPT_COUNTERS):
        counters.setdefault(group, {})[name] = amount
    return {
        "name": attempt.name,
        "kind": attempt.kind,
        "worker": attempt.worker,
        "started": round(attempt.started, 4),
        "ended": attempt.ended and round(attempt.ended, 4),
        "state": attempt.ending,
        "status": _text(report.status),
        "error": _text(attempt.error),
        "input": _text(report.path or "", 500),
        "bytes": report.bytes_done,
        "times": _times([attempt]),
        "counters": counters,
        "log_bytes": logs.printed(attempt),
    }
