"""The form of a job's record, as `job.json` and `mrengine jobs show --json` have it.

Times are seconds since 1970. A change that an older reader would misread needs a new `folders.FORMAT`.
"""

from typing import Literal, TypedDict

CounterRecord = dict[str, dict[str, int]]
Status = Literal["running", "succeeded", "failed", "cancelled", "lost"]


class AttemptRecord(TypedDict):
    name: str
    """The task's, a dot, and the attempt's number."""
    kind: str
    worker: int
    started: float
    ended: float | None
    state: str
    status: str
    """As users' code has set it."""
    error: str
    input: str
    bytes: int
    times: dict[str, float]
    counters: CounterRecord
    log_bytes: int


class PhaseRecord(TypedDict):
    name: str
    share: float
    bytes: int
    times: dict[str, float]
    """Seconds of all its attempts, by what they were spent on."""


class PartitionRecord(TypedDict):
    number: int
    bytes: int
    records: int


class KeyRecord(TypedDict):
    key: str
    values: int


class StageRecord(TypedDict):
    name: str
    settings: dict[str, str]
    python_mapper: bool
    phases: list[PhaseRecord]
    counters: CounterRecord
    partition_count: int
    partitions: list[PartitionRecord]
    """The largest, in the order of their numbers."""
    dominant_key: KeyRecord | None
    attempt_count: int
    attempts: list[AttemptRecord]
    """Those that were kept."""


class JobRecord(TypedDict):
    format: int
    id: str
    name: str
    state: Status
    """Never "lost" on disk: a reader makes that of "running" when the job's process has gone."""
    started: float
    updated: float
    """For a job that has ended, its end."""
    error: str
    settings: dict[str, str]
    peak_memory: int
    counters: CounterRecord
    stages: list[StageRecord]
