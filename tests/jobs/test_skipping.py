"""skip_errors."""

import gzip
import json

import pytest

from engine import EngineError, Job, Mapper, chain
from engine.formats import CsvInputFormat, TextInputFormat
from engine.lib import Sum, Words
from tests.support import mrengine

DATA = b"1 2\n3 x 4\n\xff\n5\n" + b"9" * 50 + b"\n6 y\n7"
FORMAT = TextInputFormat(max_record_size=20)


class Numbers(Mapper):
    def setup(self, context):
        context.increment("Numbers", "splits")
        yield "splits", 1

    def map(self, offset, line, context):
        for word in line.split():
            context.increment("Numbers", "seen")
            context.write("seen", word, None)
            yield "total", int(word)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("split_size", [None, 3])
@pytest.mark.parametrize("name", ["in.txt", "in.gz"])
def test_nothing_of_a_skipped_record_remains(write, tmp_path, workers, split_size, name):
    path = write(gzip.compress(DATA) if name == "in.gz" else DATA, name)
    job = Job(Numbers(), Sum(), input_format=FORMAT)
    result = job.run(path, tmp_path / "out", skip_errors=4, workers=workers, split_size=split_size)
    splits = result.counters["Numbers"]["splits"]
    assert (tmp_path / "out/part-00000").read_text() == f"splits\t{splits}\ntotal\t15\n"
    assert (tmp_path / "out/seen-m-00000").read_text() == "1\n2\n5\n7\n"
    assert result.counters["Numbers"]["seen"] == 4
    assert (result.counters["task"]["MAP_INPUT_RECORDS"], result.counters["task"]["MAP_SKIPPED_RECORDS"]) == (7, 4)
    assert [(record.path, record.line) for record in result.skipped] == [(str(path), line) for line in (2, 3, 5, 6)]
    listed = [json.loads(line) for line in (tmp_path / "out/_skipped").read_text().splitlines()]
    assert [row["record"][:5] for row in listed] == ["3 x 4", "\\xff", "99999", "6 y"]
    assert "ValueError" in listed[0]["reason"] and listed[0]["line"] == 2


@pytest.mark.parametrize("workers", [0, 2])
def test_the_limit_is_for_the_whole_job(write, tmp_path, nothing_left, workers):
    with pytest.raises(EngineError, match=r"line \d: there are more bad records than skip_errors allows"):
        Job(Numbers(), input_format=FORMAT).run(
            write(DATA), tmp_path / "out", skip_errors=3, workers=workers, split_size=3
        )
    nothing_left()


def test_a_chain_is_held_back_whole(write):
    mapper = chain(lambda _, line: [(0, line), (0, "1")], Words(), lambda word, _: [(0, str(int(word)))], Words())
    result = Job(mapper, Sum()).run(write("2 2\n3 x\n4"), skip_errors=1)
    assert (list(result), [record.line for record in result.skipped]) == ([("1", 2), ("2", 2), ("4", 1)], [2])


def test_a_native_job_skips_unreadable_records(write):
    done = mrengine("wordcount", write(b"a b\na \xff\nb"), "--skip-errors", 1)
    assert (done.returncode, done.stdout) == (0, b"a\t1\nb\t2\n")


@pytest.mark.parametrize("start", [Job.run, lambda *arguments, **options: Job.submit(*arguments, **options).wait()])
def test_a_script_is_told_of_every_kind_of_skipped_record(write, capfd, start):
    job = Job(input_format=CsvInputFormat(columns={"n": int}, bad_rows="skip"))
    start(job, write("n,m\n1,1\n"))
    assert capfd.readouterr().err == ""
    result = start(job, path := write(b"n,m\n1,1\nx,1\ny,1\n\xff,1\n"), skip_errors=1)
    listed, counted = capfd.readouterr().err.splitlines()
    assert listed.startswith(f"Skipped 1 bad record; the first: {path}, line 5")
    assert counted == 'Skipped 2 bad rows because of bad_rows="skip"'
    assert result.counters["task"]["MAP_SKIPPED_RECORDS"] == 3
