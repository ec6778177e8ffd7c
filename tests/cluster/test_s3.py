"""Input, output and side files on a real S3 server."""

import gzip
import itertools
import json
import logging
import os
import random
import traceback

import pytest

from engine import InputError, Job, OutputError, TaskError
from engine.formats import TextInputFormat, WholeFileInputFormat
from engine.lib import Sum
from tests.cluster.s3_server import KEY, READER, SECRET, free_ports, proxy
from tests.support import mrengine, words

pytestmark = pytest.mark.cluster

_rng = random.Random(8)
TEXT = "".join(f"w{_rng.randrange(5000)} é{_rng.randrange(50)}\r\n" for _ in range(60_000)).encode()
COUNT = Job(words, Sum(), partitions=2)


@pytest.fixture(scope="module")
def s3(s3_server):
    s3_server.fs.pipe({"data/text.txt": TEXT, "data/small.txt": b"a b\na\n"})
    return s3_server


@pytest.fixture
def place():
    return f"data/{os.urandom(4).hex()}"


def local_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_job_gives_the_bytes_that_it_gives_on_local_files(s3, place, write, tmp_path):
    s3.fs.pipe({f"{place}/in/a.txt": TEXT, f"{place}/in/b.gz": gzip.compress(TEXT), f"{place}/in/empty": b""})
    result = COUNT.run(s3.url(f"{place}/in"), s3.url(f"{place}/out"), split_size=200_000, workers=2)
    COUNT.run(write(TEXT * 2), tmp_path / "out")
    assert s3.files(f"{place}/out") == local_files(tmp_path / "out")
    assert result.files == [f"s3://{place}/out/part-00000", f"s3://{place}/out/part-00001"]


def test_the_usual_variables_give_the_keys_and_the_endpoint(s3, place):
    variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": s3.endpoint}
    done = mrengine("wordcount", "s3://data/sm*.txt", "-o", f"s3://{place}", env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    assert mrengine("cat", f"s3://{place}", env=os.environ | variables).stdout == b"a\t2\nb\t1\n"


def test_a_listing_goes_past_its_first_page(s3, place):
    s3.fs.pipe({f"{place}/{number:04}.txt": b"x" for number in range(1100)}, batch_size=16)
    expected = [f"s3://{place}/{number:04}.txt" for number in range(1100)]
    for given in (place, f"{place}/*.txt"):
        assert [file.path for file in TextInputFormat().listed_files([s3.url(given)])] == expected


def test_a_large_file_goes_up_in_parts(s3, place, write, tmp_path):
    source = write((b"x" * 9999 + b"\n") * 2000)
    Job().run(source, s3.url(place))
    Job().run(source, tmp_path / "out")
    assert s3.files(place) == local_files(tmp_path / "out")


@pytest.mark.parametrize("sizes", [[10], [10, 0, 20], [5 << 20, 6 << 20, 7]])
def test_uploaded_pieces_are_joined_and_those_of_lost_attempts_go(s3, place, write, tmp_path, sizes):
    from engine.runtime.output.remote_output import RemoteOutput
    from engine.runtime.state import JobState
    from engine.storage.urls import parsed

    pieces = [random.Random(size).randbytes(size) for size in sizes]
    output = RemoteOutput(parsed(s3.url(place)), False, tmp_path, JobState())
    output.reserve()
    output.uploader(write(b"lost"))
    for piece in pieces:
        output.take_uploaded("part-00000", output.uploader(write(piece)), joinable=True)
    output.commit()
    output.clean_up()
    assert s3.files(place) == {"part-00000": b"".join(pieces), "_SUCCESS": b""}


def test_side_files_and_skipped_records(s3, place):
    s3.fs.pipe({f"{place}/in": b"a\n" * 100 + b"c\n" + b"b\n" * 100, f"{place}/side/known": b"a b"})

    def known(offset, line, context):
        yield (context.file("side") / "known").read_text().split().index(line), 1

    job = Job(known, Sum(), files=s3.url(f"{place}/side"))
    job.run(s3.url(f"{place}/in"), s3.url(f"{place}/out"), skip_errors=1, split_size=150)
    files = s3.files(f"{place}/out")
    assert files["part-00000"] == b"0\t100\n1\t100\n"
    skipped = json.loads(files["_skipped"])
    assert (skipped["path"], skipped["line"]) == (f"s3://{place}/in", 101)


def test_a_result_is_replaced_only_when_asked_and_only_by_a_whole_one(s3, place):
    source, out = s3.url("data/small.txt"), s3.url(place)
    COUNT.run(source, out)
    before = s3.files(place)
    with pytest.raises(OutputError, match="already exists"):
        COUNT.run(source, out)
    with pytest.raises(TaskError):
        Job(lambda key, value: 1 / 0).run(source, out, overwrite=True)
    with (
        proxy(s3.port, lambda line: 0 if line.startswith("PUT") and "_claim" not in line else None) as port,
        pytest.raises(OutputError, match="keeps failing"),
    ):
        COUNT.run(source, s3.url(place, port), overwrite=True)
    assert s3.files(place) == before
    Job(words, Sum()).run(source, out, overwrite=True)
    assert s3.files(place) == {"part-00000": b"a\t2\nb\t1\n", "_SUCCESS": b""}


def test_success_is_written_last(s3, place):
    requests = []
    with proxy(s3.port, requests.append) as port:
        COUNT.run(s3.url("data/small.txt"), s3.url(place, port))
    written = [line.split()[1].rpartition("/")[2] for line in requests if line.startswith("PUT")]
    assert (sorted(written[1:-1]), written[-1]) == (["part-00000", "part-00001"], "_SUCCESS")


@pytest.mark.parametrize("name", ["part-00001", "_SUCCESS"])
def test_a_failed_commit_removes_what_it_wrote(s3, place, name):
    with (
        proxy(s3.port, lambda line: 0 if line.startswith("PUT") and name in line else None) as port,
        pytest.raises(OutputError, match="cannot write the output"),
    ):
        COUNT.run(s3.url("data/small.txt"), s3.url(place, port))
    assert s3.files(place) == {}
    COUNT.run(s3.url("data/small.txt"), s3.url(place))


def test_a_dropped_read_is_tried_again(s3, write):
    reads = itertools.count()
    with proxy(s3.port, lambda line: 30_000 if line.startswith("GET") and next(reads) % 3 < 2 else None) as port:
        pairs = list(Job(map_only=True).run(s3.url("data/text.txt", port), split_size=300_000, workers=0))
    assert next(reads) > 6
    assert pairs == list(Job(map_only=True).run(write(TEXT)))


def test_reads_that_always_drop_fail_the_job_and_are_not_skipped(s3):
    with (
        proxy(s3.port, lambda line: 30_000 if line.startswith("GET") else None) as port,
        pytest.raises(InputError, match=r"s3://data/text.txt.*keeps failing"),
    ):
        COUNT.run(s3.url("data/text.txt", port), skip_errors=100, workers=0)


@pytest.mark.parametrize("side", ["input", "glob", "output"])
@pytest.mark.parametrize("fault", ["cannot be reached", "no such bucket", "refuses access"])
def test_a_bad_store_is_a_clear_error_without_the_keys(s3, write, side, fault):
    if fault == "refuses access" and not s3.checks_keys:
        pytest.skip("moto takes any key")
    name = "x/*.txt" if side == "glob" else "x"
    url = {
        "cannot be reached": s3.url(f"data/{name}", free_ports(1)[0]),
        "no such bucket": s3.url(f"absent/{name}"),
        "refuses access": s3.url(f"data/{name}", secret=SECRET + "-wrong"),
    }[fault]
    with pytest.raises(OutputError if side == "output" else InputError, match=fault) as caught:
        COUNT.run(write("a"), url) if side == "output" else COUNT.run(url)
    shown = "".join(traceback.format_exception(caught.value))
    assert KEY not in shown and SECRET not in shown
    assert not s3.fs.exists("absent")


def test_a_key_that_cannot_write_fails_before_any_mapping(s3, place):
    if not s3.checks_keys:
        pytest.skip("moto takes any key")
    with pytest.raises(OutputError, match="refuses access"):
        Job(lambda key, value: 1 / 0).run(s3.url("data/small.txt"), s3.url(place, key=READER))


def test_keys_reach_no_history_log_output_or_message(s3, place, tmp_path, monkeypatch, caplog, capfd):
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    caplog.set_level(logging.DEBUG)
    source = s3.url("data/small.txt")

    def telling(path, content, context):
        print(context.split)
        context.increment("files", context.split.path)
        yield path, 1

    result = Job(telling, input_format=WholeFileInputFormat(), files=source).run(source, s3.url(place))
    with pytest.raises(TaskError, match=r"s3://data/small.txt, line 1") as caught:
        Job(lambda key, value: 1 / 0).run(source)
    history = [path.read_text() for path in (tmp_path / "history").rglob("*") if path.is_file()]
    shown = repr([history, caplog.text, capfd.readouterr(), result.counters, result.files, str(caught.value)])
    assert "s3://data/small.txt" in repr(history)
    assert s3.files(place)["part-00000"] == b"s3://data/small.txt\t1\n"
    assert KEY not in shown and "Secret" not in shown
