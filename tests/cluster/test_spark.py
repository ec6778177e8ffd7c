"""Jobs on a real standalone cluster must give the local runner's bytes."""

import decimal
import gzip
import io
import json
import os
import random
import signal
import socket
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import engine
from benchmarks.spark_cluster import ENVIRONMENT, HOST, SETTINGS, standalone
from engine import Cancelled, EngineError, Input, InputError, Job, TaskError
from engine.formats import TextInputFormat, TextOutputFormat
from engine.lib import NGrams, SortByValue, Sum, Words
from tests import support
from tests.cluster.s3_server import KEY, SECRET
from tests.support import listed, mrengine, words

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(200, func_only=True)]
SMALL_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
LIGHT = {
    "spark.driver.memory": "512m",
    "spark.driver.extraJavaOptions": SMALL_JVM,
    "spark.executor.memory": "512m",
    "spark.executor.extraJavaOptions": SMALL_JVM,
}
EXACT = ["MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS"]


@pytest.fixture(scope="module")
def cluster_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def cluster(cluster_folder):
    more = {"PYTHONPATH": str(Path(__file__).parents[2]), "AWS_EC2_METADATA_DISABLED": "true"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (ENVIRONMENT | more).items():
            patch.setenv(name, value)
        with standalone(cluster_folder) as cluster:
            yield cluster


@pytest.fixture(scope="module")
def spark(cluster):
    from pyspark import SparkConf, SparkContext

    settings = {
        **SETTINGS,
        **LIGHT,
        "spark.locality.wait": "0",
        "spark.shuffle.io.maxRetries": "0",
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.7",
        "spark.speculation.minTaskRuntime": "3s",
    }
    with SparkContext(cluster, "tests", conf=SparkConf().setAll(list(settings.items()))) as context:
        context.setLogLevel("OFF")
        yield context
    SparkContext._gateway.proc.stdin.close()  # which ends the driver's JVM
    SparkContext._gateway.proc.wait()


@pytest.fixture
def runner(spark):
    return engine.SparkRunner(spark)


@pytest.fixture
def history(tmp_path_factory, monkeypatch):
    """Turns the history on, and gives a function that reads its records."""
    folder = tmp_path_factory.mktemp("history")
    monkeypatch.setenv("MRENGINE_HISTORY", str(folder))
    return lambda: [json.loads(path.read_text()) for path in sorted(folder.rglob("job.json"))]


@pytest.fixture
def text(write):
    rng = random.Random(8)
    vocabulary = [f"w{rng.getrandbits(24):x}é" for _ in range(20_000)]
    return write("".join(" ".join(rng.choices(vocabulary, k=6)) + "\n" for _ in range(12_000)))


@pytest.fixture
def same(tmp_path, runner):
    """Runs a job here and on the cluster, compares all that they give, and returns the cluster's result."""

    def check(job, input, between=lambda: None, runner=runner, **options):
        here = job.run(input, tmp_path / "here", **options)
        between()
        there = job.run(input, tmp_path / "there", runner=runner, **options)
        assert contents(tmp_path / "there") == contents(tmp_path / "here")
        assert [there.counters["task"][name] for name in EXACT] == [here.counters["task"][name] for name in EXACT]
        assert there.counters["test"] == here.counters["test"]
        assert not list(tmp_path.glob(".mrengine*"))
        return there

    return check


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def take(ticket):
    """True for just one of those who ask."""
    try:
        os.unlink(ticket)
    except FileNotFoundError:
        return False
    return True


def kill_own_executor(ticket):
    if take(ticket):
        executor = next(p for p in psutil.Process().parents() if "CoarseGrainedExecutorBackend" in str(p.cmdline()))
        os.kill(executor.pid, signal.SIGKILL)
        os._exit(1)


class KillingInput(TextInputFormat):
    def reader(self, split, context):
        if split.start:
            kill_own_executor(self.ticket)
        return super().reader(split, context)


class KillingOutput(TextOutputFormat):
    def writer(self, task):
        writer = super().writer(task)
        kill_own_executor(self.ticket)
        return writer


def counting(offset, line, context):
    context.increment("test", "lines")
    return words(offset, line)


def left(offset, line):
    yield line.split()[0], ("left", offset)


def right(offset, line):
    yield line.split()[1], ("right", offset)


def join(key, values):
    values = list(values)
    for a in (offset for side, offset in values if side == "left"):
        yield from ((key, (a, offset)) for side, offset in values if side == "right")


def job_of(name, text, reads, writes):
    formats = {"input_format": reads, "output_format": writes}
    if name == "wordcount":
        return Job(counting, Sum(), **formats), text
    if name == "ngrams":
        pipeline = Job(NGrams(2), Sum(), input_format=reads).then(SortByValue(descending=True))
        return pipeline.then(Job(map_only=True, output_format=writes)), text
    if name == "join":
        return Job(None, join, partitions=3, **formats), [Input(text, mapper=left), Input(text, mapper=right)]
    from engine.lib import Command

    return Job(Command("tr ' ' '\\n'"), Command("uniq -c"), partitions=2, **formats), text


def test_streaming_from_the_command_line(cluster, write, tmp_path):
    """It comes before the shared session, which takes all the cores."""
    write("".join(f"{name} {value}\n" for name, value in (SETTINGS | LIGHT).items()), "conf/spark-defaults.conf")
    write("SEPARATOR = None\n", "helper.py")
    script = "import sys, helper\nfor line in sys.stdin: print(*line.split(helper.SEPARATOR), sep='\\n')"
    write(f"#!{sys.executable}\n{script}", "map.py")
    flags = ["-input", write("b a\nb c\n"), "-file", "map.py", "helper.py", "-mapper", "map.py", "-reducer", "uniq -c"]
    environment = os.environ | {"SPARK_CONF_DIR": str(tmp_path / "conf")}
    for more in (["-output", "here"], ["-output", "there", "--spark", cluster]):
        done = mrengine("streaming", *flags, *more, cwd=tmp_path, env=environment)
        assert done.returncode == 0, done.stderr.decode()
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_one_sorted_file_is_reduced_in_parallel(text, same, history):
    result = same(Job(Words(), Sum()), text, workers=3)
    (record,) = [record for record in history() if "runner" in record["settings"]]
    assert [attempt["kind"] for attempt in record["stages"][0]["attempts"]].count("reduce") == 3
    assert len(result.files) == 1


def test_progress_counters_and_history_follow_the_job(write, runner, tmp_path, history):
    def gated(offset, line, context):
        print("read", line)
        context.increment("test", "lines")
        while line == "b" and not (tmp_path / "gate").exists():
            time.sleep(0.05)
        yield line, 1

    job = Job(gated, Sum()).then(Job(lambda key, value: [(value, key)], map_only=True))
    handle = job.submit([write("a", "a.txt"), write("b", "b.txt")], runner=runner, split_size=2, workers=2)
    try:
        while not any(record["counters"].get("test") for record in history()):
            time.sleep(0.1)
        assert handle.progress == (0, 2, 0.5, 0)
        assert handle.counters["test"] == {"lines": 1}
        assert [record["state"] for record in history()] == ["running"]
    finally:
        (tmp_path / "gate").touch()
    assert list(handle.wait()) == [(1, "a"), (1, "b")]
    assert handle.progress == (1, 2, 1, 1)

    (record,) = history()
    assert (record["state"], record["counters"]["test"]) == ("succeeded", {"lines": 2})
    assert [phase["share"] for stage in record["stages"] for phase in stage["phases"]] == [1, 1, 1]
    attempts = [(a["kind"], a["state"], a["log_bytes"]) for a in record["stages"][0]["attempts"]]
    assert attempts == [("map", "succeeded", len("read a\n"))] * 2 + [("reduce", "succeeded", 0)]
    assert b"SparkRunner" in mrengine("jobs", "show", record["id"]).stdout


def test_a_job_is_planned_for_the_executors_that_are_still_starting():
    from engine.runtime.spark.cluster import Cluster
    from engine.runtime.state import JobState

    class NewContext:
        """An executor of eight cores arrives at each of the third to fifth looks."""

        master, looks = "spark://", 0
        defaultParallelism = property(lambda self: max(2, 8 * self.executors()))
        _jsc = property(lambda self: SimpleNamespace(sc=lambda: self))

        def executors(self):
            return min(max(0, self.looks - 2), 3)

        def getExecutorMemoryStatus(self):
            self.looks += 1
            return SimpleNamespace(size=lambda: 1 + self.executors())

        def getConf(self):
            return {}

        def isStopped(self):
            return False

    assert Cluster(NewContext(), JobState(), 300).slots() == 24


def test_a_speculated_task_counts_once(text, same, tmp_path):
    ticket, again = tmp_path / "ticket", tmp_path / "again"

    def straggle(offset, line, context):
        context.increment("test", "lines")
        if offset == 0 and take(ticket):
            while not again.exists():
                time.sleep(0.05)
        elif offset == 0:
            again.touch()
        yield line[:2], 1

    same(Job(straggle, Sum()), text, lambda: (ticket.touch(), again.unlink()), workers=3)
    assert again.exists()


def test_values_keep_their_order_through_spills_and_merge_passes(write, same, spark):
    def hot(offset, line):
        yield "hot", line * 1000
        yield line, offset

    def digest(key, values):
        import zlib

        check = 0
        for value in values:
            check = zlib.crc32(str(value).encode(), check)
        yield key, check

    source = write("".join(f"{n % 977}\n" for n in range(8000)))
    result = same(Job(hot, digest), source, runner=engine.SparkRunner(spark, task_memory="1MB"))
    assert result.counters["task"]["MERGES"]


def test_side_files_extra_outputs_skipped_records_and_prints(write, same, capfd):
    def look_up(offset, line, context):
        if line == "7":
            print("seven")
            context.write("sevens", line, offset)
        yield context.file("names").read_text(), 100 // (int(line) - 5)

    source = write(gzip.compress("".join(f"{n}\n" for n in range(3000)).encode()), "in.gz")
    job = Job(look_up, listed, files={"names": write("name", "names.txt")}).then(Job(lambda k, v: [(k, len(v))]))
    result = same(job, source, capfd.readouterr, skip_errors=1, split_size="4KB")
    assert [record.line for record in result.skipped] == [6]
    assert "seven" in capfd.readouterr().err


def test_skip_errors_is_for_the_whole_job(write, runner):
    with pytest.raises(TaskError, match="more bad records") as caught:
        source = write("x\n" + "1\n" * 100 + "y\n")
        Job(lambda k, v: [(int(v), 1)]).run(source, runner=runner, split_size=50, skip_errors=1, workers=2)
    assert caught.value.line == 102


def test_output_goes_by_the_driver_where_executors_cannot_reach_it(text, runner, monkeypatch):
    from engine.runtime.spark import stage

    def hiding(plan, **options):
        """The executors get folders that they do not have."""
        if not hasattr(plan, "folders"):
            return pickled(plan, **options)
        return pickled(plan._replace(folders=plan.folders._make(folder / "elsewhere" for folder in plan.folders)))

    pickled = stage.pickled
    monkeypatch.setattr(stage, "pickled", hiding)
    monkeypatch.setattr(stage, "_BLOCKS_PER_FETCH", 2)
    job = Job(NGrams(3), Sum(), partitions=2).then(Job(lambda key, value: [(key * 3, value)]))
    here, there = io.BytesIO(), io.BytesIO()
    job.run(text, here)
    job.run(text, there, runner=runner)
    assert there.getvalue() == here.getvalue()


def test_input_output_and_side_files_by_url(text, runner, tmp_path, s3_server, history, cluster_folder):
    def ending(offset, line, context):
        return words(offset, line + context.file("end").read_text() if offset == 0 else line)

    s3 = s3_server
    s3.fs.pipe({"data/spark/in.txt": text.read_bytes(), "data/spark/end": b" end"})
    job = Job(ending, Sum(), partitions=2, files=s3.url("data/spark/end"))
    job.run(s3.url("data/spark/in.txt"), s3.url("data/spark/out"), runner=runner, workers=3)
    records = history()
    job.run(text, tmp_path / "here")
    assert s3.files("data/spark/out") == contents(tmp_path / "here")
    logs = [path.read_text() for path in [*cluster_folder.glob("*.log"), *cluster_folder.rglob("stderr")]]
    assert "s3://data/spark/in.txt" in repr(records)
    assert len(logs) > 3 and KEY not in repr([records, logs]) and SECRET not in repr([records, logs])


def test_executors_have_the_scripts_state(runner, write, monkeypatch):
    monkeypatch.setattr(support, "LIMIT", 7, raising=False)
    job = Job(lambda offset, line: [(str(decimal.Decimal(1) / 3), support.LIMIT)])
    with decimal.localcontext(prec=3):
        assert list(job.run(write("a"), runner=runner)) == [("0.333", 7)]


def test_typed_pairs_and_an_empty_input(write, runner):
    assert list(Job(words, Sum()).run(write("b a b"), runner=runner)) == [("a", 1), ("b", 2)]
    assert list(Job(words, Sum()).run(write(""), runner=runner)) == []


def test_a_users_error_is_located_and_not_retried(write, runner, tmp_path, nothing_left, history):
    def fail(offset, line):
        with (tmp_path / "tries").open("a") as tries:
            tries.write(line)
        yield 1 / int(line), 1

    with pytest.raises(TaskError, match="line 2: the mapper failed: ZeroDivisionError") as caught:
        Job(fail).run(write("1\n0\n"), tmp_path / "out", runner=runner)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert (tmp_path / "tries").read_text() == "10"
    (record,) = history()
    (attempt,) = record["stages"][0]["attempts"]
    assert (record["state"], attempt["state"]) == ("failed", "failed") and "ZeroDivisionError" in attempt["error"]
    nothing_left()


def test_a_hung_task_is_tried_again(write, runner, tmp_path):
    (ticket := tmp_path / "ticket").touch()

    def hang_once(offset, line):
        time.sleep(600 * take(ticket))
        yield line, 1

    assert list(Job(hang_once).run(write("a"), runner=runner, task_timeout=2)) == [("a", 1)]


@pytest.mark.parametrize(("name", "found"), [("VERSION", "mapreduce-engine 0"), ("DISTRIBUTION", "no other")])
def test_an_unfit_executor_says_how_to_install(name, found, write, runner, monkeypatch):
    monkeypatch.setattr(f"engine.runtime.spark.cluster.{name}", "other")
    with pytest.raises(TaskError, match=f"^an executor has {found}.*pip install [^\n]*$"):
        Job().run(write("a"), runner=runner)


def test_a_pipe_is_refused(runner, tmp_path):
    with pytest.raises(InputError, match="save it to a file"):
        Job().run("-", runner=runner)


def test_patience_with_a_full_cluster_and_cancel(write, spark, runner, tmp_path, nothing_left):
    def hang(offset, line):
        (tmp_path / f"begun-{line}").touch()
        time.sleep(600)

    inputs = [write("a", "a.txt"), write("b", "b.txt")]
    handle = Job(hang).submit(inputs, tmp_path / "out", runner=runner, split_size=2, workers=2)
    while len(list(tmp_path.glob("begun-*"))) < 2:
        time.sleep(0.05)
    with pytest.raises(EngineError, match="no task of this job for 1 seconds"):
        Job().run(write("c", "other.txt"), runner=engine.SparkRunner(spark, patience=1))
    handle.cancel()
    with pytest.raises(Cancelled):
        handle.wait()
    nothing_left()


@pytest.mark.parametrize("name", ["wordcount", "ngrams", "join", "streaming"])
def test_executors_killed_in_the_map_and_in_the_reduce(name, text, same, tmp_path):
    reads, writes = KillingInput(), KillingOutput()
    reads.ticket, writes.ticket = tickets = tmp_path / "map", tmp_path / "reduce"
    same(*job_of(name, text, reads, writes), between=lambda: [t.touch() for t in tickets], split_size="100KB")
    assert not any(ticket.exists() for ticket in tickets)


def test_an_unreachable_master(write):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        done = mrengine("wordcount", write("a"), "--spark", f"spark://{HOST}:{closed.getsockname()[1]}")
    assert done.returncode and b"cannot reach the Spark master" in done.stderr


def test_a_python_mapper_is_compiled_on_the_executors(text, runner):
    def lengths(offset, line):
        for word in line.split():
            yield word.lower(), len(word)

    job = Job(lengths, Sum())
    result = job.run(text, runner=runner, jit=True)
    assert list(result) == list(job.run(text, jit=False))
    assert result.counters["task"]["JIT_MAP_RECORDS"] == result.counters["task"]["MAP_INPUT_RECORDS"] > 0
