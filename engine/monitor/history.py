"""Reads the history, and stops jobs through it."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from engine.errors import EngineError, failed_to, trying_to
from engine.monitor import folders
from engine.monitor.record import AttemptRecord, JobRecord, StageRecord

_STOP_TIMEOUT_SECONDS = 10.0


class HistoryError(EngineError):
    """There is no such job or task, or its record cannot be read."""


def parse_record(data: bytes) -> JobRecord:
    try:
        # msgspec's parser would refuse the lone surrogates that stand for undecodable bytes in a file's name.
        found = json.loads(data)
        if isinstance(found, dict) and (format := found.get("format", folders.FORMAT)) != folders.FORMAT:
            raise HistoryError(f"the record has format {format!r:.20}; this version reads format {folders.FORMAT}")
        return msgspec.convert(found, JobRecord)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise HistoryError(f"the record is damaged ({error})") from error


def attempts_of(job: JobRecord) -> Iterator[tuple[StageRecord, AttemptRecord]]:
    return ((stage, attempt) for stage in job["stages"] for attempt in stage["attempts"])


def seconds_of(job: JobRecord, attempt: AttemptRecord | None = None) -> float:
    """Return how long the job, or one of its attempts, has run."""
    if attempt is None:
        return max(0, job["updated"] - job["started"])
    return max(0, (attempt["ended"] or job["updated"]) - attempt["started"])


def share_of(job: JobRecord) -> float:
    """Return a rough measure of the whole job's progress, in which each phase weighs the same."""
    shares = [phase["share"] for stage in job["stages"] for phase in stage["phases"] if phase["name"] != "merge"]
    return sum(shares) / max(1, len(shares))


class History:
    def __init__(self) -> None:
        root = folders.history_root()
        if root is None:
            raise HistoryError("the history is turned off; unset MRENGINE_HISTORY, or set it to a folder")
        self.root: Path = root
        self._listed: dict[str, JobRecord] = {}

    def _ids(self) -> list[str]:
        with trying_to(HistoryError, "read the history", self.root):
            return folders.job_ids(self.root)

    def jobs(self) -> list[JobRecord]:
        """Return the jobs that can be read, the newest first, without their attempts."""
        earlier, listed = self._listed, {}
        for id in self._ids():
            with suppress(HistoryError):
                job = listed[id] = (
                    earlier[id] if id in earlier and earlier[id]["state"] != "running" else self._read(id)
                )
                for stage in job["stages"]:
                    stage["attempts"] = []
        self._listed = listed
        return list(listed.values())

    def job(self, given: str) -> JobRecord:
        """Return a job by its id, by an end of that id that no other has, or by "last"."""
        ids = self._ids()
        matches = ids[:1] if given == "last" else [id for id in ids if given and id.endswith(given)]
        if len(matches) != 1:
            problem = f"{len(matches)} jobs have an id that ends in" if matches else "there is no job"
            raise HistoryError(f"{problem} {given!r}; `mrengine jobs` lists them")
        return self._read(matches[0])

    def _read(self, id: str) -> JobRecord:
        # The lock comes first: a job writes its last record before it lets go.
        is_locked = folders.is_locked(self.root / id)
        path = self.root / id / folders.RECORD
        try:
            job = parse_record(path.read_bytes())
        except OSError as error:
            raise failed_to(HistoryError, "read the job's record", error, path) from error
        except HistoryError as error:
            error.path = str(path)
            raise
        job["id"] = id
        if job["state"] == "running" and is_locked is False:
            job["state"], job["error"] = "lost", "the job's process ended before the job did"
        for _, attempt in attempts_of(job):
            if attempt["state"] == "running" and job["state"] != "running":
                attempt["state"] = "stopped"
        return job

    def attempt(self, job: JobRecord, name: str) -> AttemptRecord:
        """Return the attempt of that name, or the last attempt of the task of that name."""
        matches = [a for _, a in attempts_of(job) if name in (a["name"], a["name"].rpartition(".")[0])]
        if not matches:
            raise HistoryError(f"the record of {job['id']} has no task {name!r}")
        return matches[-1]

    def log(self, job: JobRecord, attempt: AttemptRecord) -> str:
        path = self.root / job["id"] / Path(folders.log_name(attempt["name"])).name
        try:
            return path.read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise failed_to(HistoryError, "read the task's log", error, path) from error

    def kill(self, job: JobRecord) -> JobRecord:
        """Ask a running job to stop, and return its record once it has ended."""
        if job["state"] != "running":
            raise HistoryError(f"{job['id']} is not running; its state is {job['state']}")
        with trying_to(HistoryError, "ask the job to stop"):
            (self.root / job["id"] / folders.STOP).touch(0o600)
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        while (job := self._read(job["id"]))["state"] == "running":
            if time.monotonic() > deadline:
                raise HistoryError(
                    f"{job['id']} was asked to stop, but still runs after {_STOP_TIMEOUT_SECONDS:g} seconds; "
                    "its process may be suspended, or inside one long call of users' code"
                )
            time.sleep(0.05)
        return job
