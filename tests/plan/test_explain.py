"""`job.explain()` and `mrengine explain`."""

import subprocess
import sys

import pytest

from engine import Input, Job, Mapper, Reducer, chain
from engine.errors import InputError
from engine.formats import SequenceFileOutputFormat, TextInputFormat
from engine.lib import Command, Sum, Top, Words


def words(offset, line):
    for word in line.split():
        yield word, 1


def opening(offset, line):
    with open(line) as file:
        yield file.read(), 1


def greatest(key, values):
    yield key, max(values)


@pytest.fixture
def explained(capsys, monkeypatch):
    """Gives the printed lines, with single spaces."""
    monkeypatch.delenv("MRENGINE_JIT", raising=False)

    def explain(job, *arguments, **options):
        job.explain(*arguments, **options)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return explain


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "in.txt").write_text("a b a\n")
    return path


def test_a_native_job(explained):
    assert explained(Job(Words(), Sum()), workers=3) == [
        "Input: not given",
        "",
        "Stage 1 of 1: Words, Sum",
        "Map on threads, 3 at a time, since no step runs Python code",
        "reader TextInputFormat native built in",
        "mapper Words native built in",
        "fold Sum native combines the values of a key wherever they meet",
        "Reduce on threads, 3 at a time, since no step runs Python code",
        "1 partition, cut into ranges of keys that many tasks share",
        "reducer Sum native built in",
        "writer TextOutputFormat native built in",
    ]


def test_every_kind_of_step(explained):
    class Own(Words):
        def map(self, key, value, context):
            yield key, value

    job = Job(Own(), greatest, combiner=Command("cat"), partitions=2, partitioner=min, sort_key=len, sort_values=abs)
    lines = explained(job.then(Top(3)), workers=2, jit=False)
    assert {
        "Map in worker processes, 2 at a time, since some step runs Python code",
        "mapper Own Python map() is overridden; not compiled, since jit is off",
        "partitioner min Python a function",
        "sort key len Python a function",
        "value order abs Python a function",
        "combiner Command program fed through pipes",
        "Stage 2 of 2: Top(3)",
    } <= set(lines)


def test_the_input_decides_where_tasks_run_and_when_mappers_compile(explained, text):
    job = Job(words, Sum())
    lines = explained(job, text)
    assert "Map in the calling thread, since the input is small" in lines
    assert "mapper words compiles a function; compiled once a worker has spent two seconds on them" in lines
    assert "mapper words compiles a function; compiled always" in explained(job, text, jit=True)
    with open(text, "a") as file:
        file.truncate(64 << 20)
    lines = explained(Job(words, Sum(), input_format=TextInputFormat(encoding=None)), text, workers=2)
    assert "Map in worker processes, 2 at a time, since some step runs Python code" in lines
    assert "mapper words compiles a function; compiled at the start, and used while that is faster" in lines
    with pytest.raises(InputError, match="missing"):
        job.explain(text.with_name("missing"))


def test_it_names_what_does_not_compile(explained, text):
    lines = explained(Job(opening, Sum()))
    assert "mapper opening Python a function; it does not compile" in lines
    assert any(line.endswith(f"test_explain.py:{opening.__code__.co_firstlineno + 1}") for line in lines)
    lines = explained(Job(words, Sum()), [text, Input(text, mapper=chain(Words(), words))], jit=True)
    assert [line.split()[2] for line in lines if line.startswith("mapper")] == ["compiles", "native", "Python"]


def test_it_shows_the_stage_that_one_writer_needs(explained, text):
    options = {"map_only": True, "output_format": SequenceFileOutputFormat()}
    assert "Stage 1 of 2: Words" in explained(Job(Words(), **options), text, "out")
    assert "Stage 1 of 1: identity" in explained(Job(**options), text, "out")


def test_it_runs_none_of_the_users_code(explained, text):
    calls = []

    def note(*arguments):
        calls.append(arguments)
        raise AttributeError

    shared = {"setup": note, "cleanup": note, "__getstate__": note, "__getattr__": note}
    mapper = type("Noting", (Mapper,), {"map": note, **shared})()
    reducer = type("Noting", (Reducer,), {"reduce": note, **shared})()
    format = type("Noting", (TextInputFormat,), {"accepts": note, "reader": note})()
    job = Job(mapper, reducer, combiner=reducer, input_format=format, sort_key=note, partitioner=note, partitions=2)
    calls.clear()
    assert "Input: size unknown" in explained(job, text, text.with_name("out"), jit=True)
    assert calls == []
    assert not text.with_name("out").exists()


def test_the_command_reads_no_standard_input_and_starts_no_spark(tmp_path):
    (file := tmp_path / "job.py").write_text(
        "from engine import Job\nfrom engine.lib import Top\nprint('loading')\njob = lambda n=1: Top(n)\n"
    )
    command = [sys.executable, "-m", "engine", "explain", file, "-p", "n=7"]
    assert "Stage 1 of 1: Top(7)" in subprocess.check_output(command, text=True)
    with subprocess.Popen([*command, "-", "--spark", "local"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        printed = child.stdout.read()
    assert printed.startswith(b"Input: size unknown")
    assert b"Map on the cluster's executors" in printed
