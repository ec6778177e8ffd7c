"""The geometry of the charts. Positions and lengths are percentages of a chart's area."""

import math
from typing import NamedTuple

from engine.monitor.amounts import duration
from engine.monitor.history import attempts_of, seconds_of
from engine.monitor.record import AttemptRecord, JobRecord, PartitionRecord, StageRecord

_MIN_LENGTH = 0.15
_MAX_TICKS = 7
_MIN_COLUMNS = 8  # A few partitions get narrow columns.
_MAX_LABELS = 16


class AttemptBar(NamedTuple):
    attempt: AttemptRecord
    start: float
    length: float


class Timeline(NamedTuple):
    lanes: dict[int, list[AttemptBar]]
    """Each worker's attempts, by the worker's number."""
    ticks: list[tuple[float, str]]


class Column(NamedTuple):
    partition: PartitionRecord
    start: float
    width: float
    height: float
    has_label: bool


def timeline(job: JobRecord) -> Timeline:
    whole = max(seconds_of(job), 1e-3)
    lanes: dict[int, list[AttemptBar]] = {}
    for _, attempt in attempts_of(job):
        start = 100 * max(0, attempt["started"] - job["started"]) / whole
        length = max(_MIN_LENGTH, 100 * seconds_of(job, attempt) / whole)
        lanes.setdefault(attempt["worker"], []).append(AttemptBar(attempt, round(start, 3), round(length, 3)))
    step = _round_step(whole / _MAX_TICKS)
    times = [number * step for number in range(math.ceil(0.95 * whole / step))]
    ticks = [(round(100 * time / whole, 3), f"{time:g} s" if time < 60 else duration(time)) for time in times]
    return Timeline(dict(sorted(lanes.items())), ticks)


def _round_step(min_seconds: float) -> float:
    unit = 60 if min_seconds > 20 else 1
    power = 10.0 ** math.floor(math.log10(min_seconds / unit))
    return next(step for factor in (1, 2, 5, 10, 20) if (step := factor * power * unit) >= min_seconds)


def partition_columns(stage: StageRecord) -> list[Column]:
    partitions = stage["partitions"]
    largest = max([1, *(partition["bytes"] for partition in partitions)])
    pitch = 100 / max(len(partitions), _MIN_COLUMNS)
    every = math.ceil(len(partitions) / _MAX_LABELS)
    return [
        Column(
            partition,
            round((index + 0.1) * pitch, 3),
            round(0.8 * pitch, 3),
            round(max(0.8, 100 * partition["bytes"] / largest), 3),
            index % every == 0,
        )
        for index, partition in enumerate(partitions)
    ]
