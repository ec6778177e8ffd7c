"""The form of a job's record, as `job.json` and `mrengine jobs show --json` have it.

Times are seconds since 1970. A change that an older reader would misread needs a new `folders.FORMAT`.
"""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

Seconds = Annotated[float, Meta(ge=0, lt=1e11)]
Amount = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
CounterRecord = dict[str, dict[str, int]]
Status = Literal["running", "succeeded", "failed", "cancelled", "lost"]


class AttemptRecord(TypedDict):
    name: str
    """The task's name, a dot, and the attempt's number."""
    kind: str
    worker: Amount
    started: Seconds
    ended: Seconds | None
    state: str
    status: str
    """The text that users' code last gave to `set_status`."""
    error: str
    input: str
    bytes: Amount
    times: dict[str, Seconds]
    counters: CounterRecord
    log_bytes: Amount


class PhaseRecord(TypedDict):
    name: str
    share: Annotated[float, Meta(ge=0, le=1)]
    bytes: Amount
    times: dict[str, Seconds]
    """These are the seconds of all its attempts, by what they were spent on."""


class PartitionRecord(TypedDict):
    number: Amount
    bytes: Amount
    records: Amount


class KeyRecord(TypedDict):
    key: str
    values: Amount


class StageRecord(TypedDict):
    name: str
    settings: dict[str, str]
    python_mapper: bool
    most_returned: NotRequired[str]
    """Why compiled code left the most records to the interpreter."""
    phases: Annotated[list[PhaseRecord], Meta(min_length=1)]
    counters: CounterRecord
    partition_count: Amount
    partitions: list[PartitionRecord]
    """The largest partitions, in the order of their numbers."""
    dominant_key: KeyRecord | None
    attempt_count: Amount
    attempts: list[AttemptRecord]
    """The attempts that were kept, which may be fewer than `attempt_count`."""


class JobRecord(TypedDict):
    format: Amount
    id: str
    name: str
    state: Status
    """The state is never "lost" on disk: a reader makes that of "running" when the job's process has gone."""
    started: Seconds
    updated: Seconds
    """When the record was saved. For a job that has ended, that is its end."""
    error: str
    settings: dict[str, str]
    peak_memory: Amount
    counters: CounterRecord
    stages: Annotated[list[StageRecord], Meta(min_length=1)]
