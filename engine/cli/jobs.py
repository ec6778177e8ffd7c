"""List the jobs in the history, show one or a task's log, or stop one that is running."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from engine.cli.standard_streams import standard_output
from engine.errors import JobError
from engine.monitor.amounts import counted, duration, moment, size
from engine.monitor.findings import findings, job_time_spent
from engine.monitor.history import History, attempts_of, seconds_of, share_of
from engine.monitor.progress import percent
from engine.monitor.record import JobRecord
from engine.printable import printable, printable_lines


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=["list", "show", "log", "kill"])
    parser.add_argument("id", nargs="?", metavar="ID", help="a job's id, the end of it, or `last`")
    parser.add_argument("task", nargs="?", metavar="TASK", help="for log: a task or an attempt (default: all)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> None:
    action = arguments.action
    if (arguments.id is None) != (action == "list") or (arguments.task is not None and action != "log"):
        raise JobError("use `mrengine jobs`, `jobs show ID`, `jobs log ID [TASK]` or `jobs kill ID`")
    history = History()
    found: object
    if action == "list":
        jobs = history.jobs()
        found = [{name: value for name, value in job.items() if name != "stages"} for job in jobs]
        lines = _listing(jobs) if jobs else [f"There are no jobs in {printable(str(history.root))}."]
    elif action == "log":
        job = history.job(arguments.id)
        chosen = [history.attempt(job, arguments.task)] if arguments.task else [a for _, a in attempts_of(job)]
        found = logs = {attempt["name"]: log for attempt in chosen if (log := history.log(job, attempt))}
        lines = [("" if arguments.task else f"==> {name} <==\n") + log.removesuffix("\n") for name, log in logs.items()]
    elif action == "kill":
        found = job = history.kill(history.job(arguments.id))
        lines = [f"{job['id']}: {job['state']}"]
    else:
        found = job = history.job(arguments.id)
        lines = list(_details(job))
    text = "".join(f"{line}\n" for line in ([json.dumps(found, indent=2)] if arguments.json else lines))
    with standard_output() as out:
        out.write(printable_lines(text).encode(getattr(sys.stdout, "encoding", "utf-8"), "backslashreplace"))


def _table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _state(job: JobRecord) -> str:
    return f"running {percent(share_of(job))}" if job["state"] == "running" else job["state"]


def _listing(jobs: list[JobRecord]) -> list[str]:
    rows = [[job["id"], _state(job), moment(job["started"]), duration(seconds_of(job)), job["name"]] for job in jobs]
    return _table([["ID", "STATE", "STARTED", "TIME", "NAME"], *rows])


def _details(job: JobRecord) -> Iterator[str]:
    yield f"{job['id']}  {printable(job['name'])}"
    yield (
        f"{_state(job)}, started {moment(job['started'])}, {duration(seconds_of(job))}, "
        f"peak memory {size(job['peak_memory'])}"
    )
    if job["error"]:
        yield f"\n{job['error']}"
    for finding in findings(job):
        yield "\n" + printable(" ".join(finding))
    counters = [
        [group, name, f"{amount:,}"]
        for group, amounts in sorted(job["counters"].items())
        for name, amount in sorted(amounts.items())
    ]
    times = [[spent.label, duration(spent.seconds), f"{spent.share:.0%}"] for spent in job_time_spent(job)]
    settings = [list(item) for item in job["settings"].items()]
    for title, rows in [("Settings", settings), ("Time in tasks", times), ("Counters", counters)]:
        if rows:
            yield from [f"\n{title}", *_table(rows, "  ")]
    for number, stage in enumerate(job["stages"], 1):
        phases = " ".join(f"{phase['name']} {percent(phase['share'])}" for phase in stage["phases"])
        yield f"\nStage {number}: {printable(stage['name'])}, {phases}, {counted(stage['attempt_count'], 'attempt')}"
        yield from _table(list(stage["settings"].items()), "  ")
        attempts = [
            [
                attempt["name"],
                attempt["state"],
                str(attempt["worker"]),
                duration(seconds_of(job, attempt)),
                size(attempt["bytes"]),
                size(attempt["log_bytes"]) if attempt["log_bytes"] else "",
                attempt["status"],
            ]
            for attempt in stage["attempts"]
        ]
        if attempts:
            yield from ["", *_table([["TASK", "STATE", "WORKER", "TIME", "READ", "LOG", "STATUS"], *attempts], "  ")]
