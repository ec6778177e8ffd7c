"""The history, tasks' logs and `mrengine jobs`."""

import json
import logging
import os
import re
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest

from engine import Cancelled, Job, Mapper, TaskError
from engine.lib import SortByValue, Sum
from engine.monitor import recorder
from engine.monitor.snapshot import job_record
from engine.plan.settings import Settings
from engine.runtime.driver import JobRun
from engine.runtime.state import AttemptState
from engine.testing import run_mapper
from tests.monitor.support import HOSTILE, HOSTILE_SHOWN, attempts, eventually, held_at, history, jobs, records, started
from tests.support import ListFormat, listed, mrengine, words

__all__ = ["history"]
SAMPLE = Path(__file__).parents[1] / "history-format-1"


def logs(history):
    return {path.name: path.read_text() for path in history.glob("*/*.log")}


def test_a_job_leaves_its_record(history, write, tmp_path):
    path = write("a b\nb c\n")
    Job(words, Sum(), partitions=2, name="count").then(SortByValue()).run(path, tmp_path / "out", memory="64MB")
    record = jobs("show", "last", "--json")
    assert [record] == records(history)
    assert (record["format"], record["name"], record["state"]) == (1, "count | SortByValue", "succeeded")
    assert record["settings"].items() >= {"input": str(path), "memory": "64.0 MB"}.items()
    first = record["stages"][0]
    assert first["settings"] == {"mapper": "words", "reducer": "Sum", "partitions": "2"}
    assert first["counters"]["task"]["MAP_OUTPUT_RECORDS"] == 4
    assert [partition["number"] for partition in first["partitions"]] == [0, 1]
    assert sum(partition["records"] for partition in first["partitions"]) >= 3
    assert [a["name"] for a in first["attempts"]] == ["s1-m-00000.0", "s1-r-00000.0", "s1-r-00001.0"]
    assert [job["id"] for job in jobs("--json")] == [record["id"]]
    assert re.search(rf"{record['id']} +succeeded .* count \| SortByValue", jobs())
    assert "MAP_OUTPUT_RECORDS" in jobs("show", record["id"][-6:])


@pytest.mark.parametrize("workers", [0, 1])
def test_a_failure_keeps_its_error_status_and_log(history, write, workers):
    def failing(offset, line, context):
        context.set_status(HOSTILE)
        context.increment(HOSTILE, "\udcff")
        print(HOSTILE)
        raise ValueError(HOSTILE)

    with pytest.raises(TaskError):
        Job(failing, name=HOSTILE).run(write("a\n"), workers=workers)
    [record] = records(history)
    [attempt] = attempts(record)
    assert (record["state"], attempt["state"], attempt["status"]) == ("failed", "failed", HOSTILE)
    assert attempt["counters"]["task"]["MAP_INPUT_RECORDS"] == 1
    assert "line 1: the mapper failed: ValueError" in record["error"]
    for arguments in [(), ("show", "last"), ("log", "last"), ("log", "last", "m-00000")]:
        text = jobs(*arguments)
        assert HOSTILE_SHOWN in text
        assert text.replace("\n", "").isprintable()
    assert jobs("log", "last", "--json") == {"m-00000.0": HOSTILE + "\n"}


def test_each_attempt_has_its_own_log(history, write, capfd):
    def dying(offset, line, context):
        print("attempt", context.attempt)
        os.system("echo from outside >&2")
        if context.attempt == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        yield line, 1

    Job(dying).run(write("a\n"), workers=1)
    assert logs(history) == {f"m-00000.{n}.log": f"attempt {n}\nfrom outside\n" for n in (0, 1)}
    assert [attempt["state"] for attempt in attempts(records(history)[0])] == ["failed", "succeeded", "succeeded"]
    assert capfd.readouterr() == ("", "attempt 0\nfrom outside\nattempt 1\nfrom outside\n")


@pytest.mark.parametrize("workers", [0, 1])
def test_logging_is_kept_at_the_programs_level(history, write, workers, capfd):
    def logging_mapper(offset, line):
        logging.getLogger("mine").info("wanted")
        logging.getLogger("mine").debug("unwanted")
        yield line, 1

    logger, handler = logging.getLogger("mine"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        Job(logging_mapper).run(write("a\n"), workers=workers)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
    assert re.fullmatch(r"(INFO:mine:)?wanted\n", logs(history)["m-00000.0.log"])
    assert capfd.readouterr().err == logs(history)["m-00000.0.log"]
    assert handler.stream is sys.stderr


def test_a_long_log_keeps_its_beginning_and_end(history, write, capfd):
    def talkative(offset, line):
        for number in range(10_000):
            print(f"{number:099}")
        yield line, 1

    Job(talkative).run(write("a\n"))
    whole, half = capfd.readouterr().err, 64 << 10
    assert len(whole) == 1_000_000
    gap = f"\n[{len(whole) - 2 * half:,} bytes are left out here]\n"
    assert logs(history) == {"m-00000.0.log": whole[:half] + gap + whole[-half:]}


def test_the_record_of_many_tasks_is_small_and_keeps_the_odd_one(history, capfd):
    def talkative(key, value, context):
        context.increment("Records", "odd" if key == 777 else "usual")
        print("x" * (100_000 if key < 100 else 6000))
        yield key, value

    source = ListFormat([(n, n) for n in range(1200)], 1)
    Job(talkative, input_format=source, map_only=True).run("list", workers=0)
    [record] = records(history)
    assert record["counters"]["Records"] == {"usual": 1199, "odd": 1}
    assert (record["stages"][0]["attempt_count"], len(attempts(record))) == (1200, 500)
    assert [a["name"] for a in attempts(record) if "odd" in a["counters"]["Records"]] == ["m-00777.0"]
    assert logs(history).keys() == {f"{attempt['name']}.log" for attempt in attempts(record)}
    assert sum(path.stat().st_size for path in history.glob("*/*")) < 7 << 20


def test_it_is_private_and_keeps_no_secrets(history, monkeypatch):
    class WithToken(Mapper):
        def __init__(self, token):
            self.token = token

        def __repr__(self):
            return self.token

        def map(self, key, value, context):
            print("hello")
            yield value, 1

    monkeypatch.setenv("TOKEN", "hunter2")
    monkeypatch.setattr(sys, "argv", ["program", "--password=hunter2"])
    job = Job(WithToken("hunter2"), listed, input_format=ListFormat([(0, "hunter2")]))
    job.run("db://me:hunter2@host.invalid/table?key=hunter2")
    assert records(history)[0]["settings"]["input"] == "db://host.invalid/table"
    for path in [history, *history.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert path.is_dir() or "hunter2" not in path.read_text()


def test_where_it_goes(tmp_path, write, monkeypatch):
    path = write("a\n")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    Job().run(path)
    assert os.listdir(tmp_path) == ["in.txt"]
    assert b"turned off" in mrengine("jobs").stderr
    monkeypatch.delenv("MRENGINE_HISTORY")
    Job().run(path)
    assert len(records(tmp_path / "state/mapreduce-engine/history")) == 1


def test_a_history_that_cannot_be_written_fails_no_job(history, write, capfd):
    history.write_text("a file is in the way")
    assert list(Job(words, Sum()).run(write("a a\n"))) == [("a", 2)]
    assert capfd.readouterr() == ("", "")


def test_pruning_spares_running_jobs_and_other_files(history, write, tmp_path):
    handle = Job(held_at(tmp_path / "gate"), name="old").submit(write("wait\n", "held.txt"), workers=0)
    try:
        eventually(lambda: records(history))
        write("mine", "history/notes/2001.txt")
        for number in range(103):
            Job(name=str(number)).run(write("a\n"))
        assert [record["name"] for record in records(history)] == ["old", *map(str, range(3, 103))]
        assert (history / "notes/2001.txt").exists()
    finally:
        write("", "gate")
        handle.wait()


def test_kill_stops_only_that_job(history, write, tmp_path):
    path = write("wait\n")
    doomed, spared = (
        Job(held_at(tmp_path / "gate"), name=name).submit(path, tmp_path / name, workers=1)
        for name in ("doomed", "spared")
    )
    try:
        eventually(lambda: len(records(history)) == 2)
        ids = {record["name"]: record["id"] for record in records(history)}
        assert jobs("kill", ids["doomed"]) == f"{ids['doomed']}: cancelled\n"
        with pytest.raises(Cancelled, match="mrengine jobs kill"):
            doomed.wait()
        assert not spared.done()
    finally:
        write("", "gate")
    assert spared.wait().files[0].read_text() == "wait\t1\n"
    assert not (tmp_path / "doomed").exists()
    assert b"is not running" in mrengine("jobs", "kill", ids["spared"]).stderr


@pytest.mark.parametrize(("ending", "state"), [(signal.SIGKILL, "lost"), (signal.SIGTERM, "cancelled")])
def test_a_job_whose_process_is_ended(history, write, ending, state):
    program = "import sys, time, engine; engine.Job(lambda *_: time.sleep(99)).run(sys.argv[1])"
    with started("-c", program, write("a\n")) as process:
        eventually(lambda: any(map(attempts, records(history))))
        process.send_signal(ending)
        assert process.wait() == -ending
    assert jobs("show", "last", "--json")["state"] == state
    assert mrengine("jobs", "kill", "last").returncode == 1


def test_format_1_stays_readable(history):
    shutil.copytree(SAMPLE, history)
    text = jobs("show", "last")
    assert "One key dominates. The key 'common' has 20,000 values" in text
    assert re.search(r"Lines +bad +1\n", text)
    assert re.search(r"m-00000\.0 +succeeded .* saw a bad line", text)
    assert jobs("log", "last", "m-00000") == "bad line: ???\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"stages": []}, "damaged"),
        ({"started": 1e300}, "damaged"),
        ({"name": 1}, "damaged"),
    ],
)
def test_an_unreadable_record_is_refused_and_hides_no_other(history, write, change, message):
    shutil.copytree(SAMPLE, history)
    [path] = history.glob("*/job.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    Job(name="good").run(write("a\n"))
    assert [job["name"] for job in jobs("--json")] == ["good"]
    error = mrengine("jobs", "show", path.parent.name, text=True).stderr
    assert error.startswith(f"mrengine: {path}: ")
    assert message in error


def test_a_small_job_imports_nothing_heavy(history, write):
    program = "import sys; from engine.cli import main; main(['wordcount', sys.argv[1]]); print(*sys.modules)"
    with started("-c", program, write("a\n"), stdout=-1, text=True) as process:
        modules = set(process.stdout.read().split())
    assert "engine.monitor.recorder" in modules
    assert not modules & {"rich", "flask", "msgspec", "platformdirs", "logging"}


def test_the_log_of_an_attempt_that_ends_during_a_save_is_kept(history, monkeypatch):
    run = JobRun(Job().stages, "unread", None, Settings.of({}))
    keeper, attempt = recorder.Recorder(run, history), AttemptState("m-00000", "map", 0, 0)

    def record_slowly(*arguments):
        monkeypatch.setattr(recorder, "job_record", job_record)
        record = job_record(*arguments)
        run.state.stages[0].attempts.append(attempt)
        run.state.log(attempt, "late\n")
        attempt.end("succeeded")
        return record

    monkeypatch.setattr(recorder, "job_record", record_slowly)
    keeper.tick()
    keeper.close(None)
    assert logs(history) == {"m-00000.0.log": "late\n"}


def test_unit_tests_leave_no_record(history):
    assert run_mapper(lambda offset, line: [(line, 1)], ["a"]).pairs == [("a", 1)]
    assert records(history) == []
