"""Where a job's time went, and what stands out."""

from collections.abc import Iterator
from typing import NamedTuple

from engine.context import TASK_GROUP
from engine.monitor.compiled_share import compiled_share
from engine.monitor.record import JobRecord, StageRecord

ACTIVITIES = ("reading", "user_code", "sorting", "spilling", "merging", "writing")
_MIN_FINDING_SECONDS = 0.5
_REDUCED = "REDUCE_INPUT_RECORDS"


class Spent(NamedTuple):
    activity: str
    seconds: float
    share: float

    @property
    def label(self) -> str:
        return self.activity.replace("_", " ")


class Finding(NamedTuple):
    headline: str
    explanation: str


def time_spent(*times: dict[str, float]) -> list[Spent]:
    """Add up the times by activity. The list is empty if no time has been spent."""
    seconds = [sum(some.get(activity, 0) for some in times) for activity in ACTIVITIES]
    total = sum(seconds)
    return [Spent(name, each, each / total) for name, each in zip(ACTIVITIES, seconds, strict=True) if total > 0]


def job_time_spent(job: JobRecord) -> list[Spent]:
    return time_spent(*(phase["times"] for stage in job["stages"] for phase in stage["phases"]))


def findings(job: JobRecord) -> list[Finding]:
    total = sum(spent.seconds for spent in job_time_spent(job))
    return [
        Finding(headline + (f" in stage {number}." if len(job["stages"]) > 1 else "."), explanation)
        for number, stage in enumerate(job["stages"], 1)
        for headline, explanation in _of_stage(stage, total)
    ]


def _of_stage(stage: StageRecord, total: float) -> Iterator[Finding]:
    if (key := stage["dominant_key"]) is not None:
        share = key["values"] / max(1, key["values"], stage["counters"].get(TASK_GROUP, {}).get(_REDUCED, 0))
        yield Finding(
            "One key dominates",
            f"The key {key['key']} has {key['values']:,} values, {share:.0%} of all that were reduced, and one core "
            "has to read them. A combiner or a native reducer such as Sum would shrink them in the map tasks.",
        )
    if compiled := compiled_share(stage["counters"].get(TASK_GROUP, {}), stage.get("most_returned", "")):
        yield Finding("Python code was compiled", f"{compiled}.")
    mapper = sum(phase["times"].get("user_code", 0) for phase in stage["phases"] if phase["name"] == "map")
    if stage["python_mapper"] and mapper > max(_MIN_FINDING_SECONDS, total / 2):
        who = "It and the combiner take" if "combiner" in stage["settings"] else "It takes"
        yield Finding(
            "The Python mapper dominates",
            f"{who} {mapper / total:.0%} of the tasks' time. More memory will not help. "
            "More cores will, and so will keeping its usual path to what compiles, which `job.explain()` shows.",
        )
