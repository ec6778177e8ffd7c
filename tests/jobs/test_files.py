"""Which files are read, and what is written where."""

import gzip
import os
import random
import time
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from engine import Descending, InputError, Job, OutputError
from engine.formats import TextInputFormat, TextOutputFormat
from engine.lib import Sum, ValueAsKey, Words
from tests.support import ListFormat, words


@pytest.fixture
def tree(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "in/b in/a in/_c in/.d in/_skip/e deep/z deep/sub/y deep/_no/x deep/sub/.w odd/[a] odd/a"
    for name in names.split():
        write(name, name)


def read(inputs, **options):
    return [line for _, line in Job(input_format=TextInputFormat(**options), map_only=True).run(inputs)]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("in", "in/a in/b"),
        (["in/b", "in/", "in/b"], "in/b in/a in/b in/b"),
        ("in/*", "in/a in/b"),
        ("in/{b,a}", "in/a in/b"),
        ("in/[^a]", "in/b"),
        ("in/_c", "in/_c"),
        ("in/_skip/*", "in/_skip/e"),
        ("odd/[a]", "odd/[a]"),
        ("deep/*", "deep/sub/y deep/z"),
        ("deep/**", "deep/sub/y deep/z"),
        ("**/y", "deep/sub/y"),
    ],
)
def test_listing(tree, inputs, expected):
    assert read(inputs) == expected.split()


def test_recursion_is_asked_for(tree):
    assert read("deep", recursive=True) == ["deep/sub/y", "deep/z"]
    with pytest.raises(InputError, match=r"deep/sub: .*recursive=True"):
        read("deep")


@pytest.mark.parametrize(
    ("inputs", "message"), [("gone", "gone: .*No such"), ("in/x*", "no file matches"), ([], "empty")]
)
def test_a_missing_input(tree, tmp_path, nothing_left, inputs, message):
    with pytest.raises(InputError, match=message):
        Job().run(inputs, "new/out")
    assert not (tmp_path / "new").exists()
    nothing_left()


@pytest.mark.parametrize("map_only", [False, True])
@pytest.mark.parametrize("name", ["empty.txt", "folder/_hidden"])
def test_no_records_give_an_empty_part(write, tmp_path, map_only, name):
    write("", name)
    files = Job(words, map_only=map_only).run(tmp_path / name.split("/")[0], tmp_path / "out").files
    assert [(file.name, file.read_bytes()) for file in files] == [("part-00000", b"")]


def test_one_compressed_file_feeds_all_workers(write, tmp_path):
    def mapper(offset, line):
        (tmp_path / f"worker-{os.getpid()}").touch()
        while len(list(tmp_path.glob("worker-*"))) < 2:
            time.sleep(0.01)
        yield "lines", 1

    text = random.Random(1).randbytes(300_000).hex("\n", 1000)
    path = write(gzip.compress(text.encode()), "in.gz")
    assert list(Job(mapper, Sum()).run(path, workers=2, split_size="100KB")) == [("lines", 300)]


def written(tmp_path, pairs, map_only=True, **options):
    job = Job(input_format=ListFormat(pairs), output_format=TextOutputFormat(**options), map_only=map_only)
    return job.run("pairs", tmp_path / "out", overwrite=True, workers=0).files[0].read_bytes()


@pytest.mark.parametrize("map_only", [False, True])
@pytest.mark.parametrize(
    ("pair", "line"),
    [
        (("é", -(2**63)), "é\t-9223372036854775808".encode()),
        ((("a", None, 1.0), (True, (0.1, False))), b"a\t\t1.0\tTrue\t0.1\tFalse"),
        ((None, "tab\tat the end"), b"tab\tat the end"),
        (("tab\tat the end", None), b"tab\tat the end"),
        ((Descending(2), [1, "x"]), b"2\t[1, 'x']"),
        ((date(2024, 2, 29), Decimal("1.50")), b"2024-02-29\t1.50"),
        ((b"\xff", "\udcfe\ud7a3"), b"\xff\t\xfe\xed\x9e\xa3"),
        ((np.int64(3), np.float64(1e16)), b"3\t1e+16"),
        ((1, 10**5000), b"1\t1" + b"0" * 5000),
    ],
)
def test_text_output(tmp_path, map_only, pair, line):
    assert written(tmp_path, [pair], map_only) == line + b"\n"


@pytest.mark.parametrize("map_only", [False, True])
@pytest.mark.parametrize("pair", [("a\tb", 1), ("a", "b\nc"), ("a\r", None), ("k", ("a\tb", "c")), (b"a\n", 1)])
def test_text_that_would_forge_rows_or_columns(tmp_path, nothing_left, map_only, pair):
    with pytest.raises(OutputError, match=r"JsonLinesOutputFormat.*raw=True"):
        written(tmp_path, [pair], map_only)
    nothing_left()
    assert written(tmp_path, [pair], map_only, raw=True)


def test_text_output_options(tmp_path):
    assert written(tmp_path, [("a\t", "é::")], separator="::", encoding="utf-16") == "a\t::é::\n".encode("utf-16")
    for key, separator in [("a::", "::"), ("a:", "::"), (-1, "-"), (0.5, ".")]:
        with pytest.raises(OutputError, match="separator"):
            written(tmp_path, [(key, 1)], separator=separator)
    with pytest.raises(OutputError, match="'€' cannot be written as"):
        written(tmp_path, [("€", 1)], encoding="latin-1")


@pytest.mark.parametrize("mapper", [ValueAsKey(), lambda _, line: [(line, None)]])
def test_map_only_output_is_one_file_in_input_order(write, tmp_path, mapper):
    text = "".join(f"{-n}\n" for n in range(200_000))
    Job(mapper, map_only=True).run(write(text), tmp_path / "out", workers=3, split_size="40KB", memory="1MB")
    assert sorted(os.listdir(tmp_path / "out")) == ["_SUCCESS", "part-00000"]
    assert (tmp_path / "out/part-00000").read_text() == text


def test_an_existing_output_is_replaced_only_on_request_and_after_success(write, tmp_path):
    out, count = tmp_path / "out", Job(Words(), Sum())
    Job(Words(), Sum(), partitions=3).run(write("old"), out)
    before = sorted(os.listdir(out))
    with pytest.raises(OutputError, match="already exists"):
        count.run(write("new"), out)
    with pytest.raises(InputError):
        count.run(write(b"\xff"), out, overwrite=True)
    with pytest.raises(OutputError, match="holds the input"):
        count.run(out, out, overwrite=True)
    assert sorted(os.listdir(out)) == before
    count.run(write("new"), out, overwrite=True)
    assert {path.name: path.read_text() for path in out.iterdir()} == {"_SUCCESS": "", "part-00000": "new\t1\n"}
    assert sorted(os.listdir(tmp_path)) == ["in.txt", "out"]


@pytest.mark.parametrize(
    "name", ["out", "out/notes.txt", "out/part-00000.bak", "out/part-00000.gz", "out/sub/part-00000", "out/.git/x"]
)
def test_overwrite_spares_what_no_job_wrote(write, tmp_path, name):
    precious = write("mine", name)
    if name != "out":
        write("", "out/_SUCCESS"), write("", "out/part-00000")
    with pytest.raises(OutputError, match="not overwritten"):
        Job().run(write("a"), tmp_path / "out", overwrite=True)
    assert precious.read_text() == "mine"


def test_overwrite_spares_an_empty_folder(write, tmp_path):
    Job().run(write("a"), tmp_path / "out")
    (tmp_path / "out/mine/empty").mkdir(parents=True)
    with pytest.raises(OutputError, match=r"holds 'mine/empty/'.*not overwritten"):
        Job().run(write("b"), tmp_path / "out", overwrite=True)
    assert (tmp_path / "out/mine/empty").is_dir()


@pytest.mark.parametrize("output", ["in/out", "in/new/newer/out"])
def test_a_new_output_may_lie_in_an_input_folder(tree, output):
    [part] = Job(Words(), Sum()).run("in", output).files
    assert (str(part), part.read_text()) == (f"{output}/part-00000", "in/a\t1\nin/b\t1\n")


@pytest.mark.parametrize("workers", [None, 2])
def test_extra_outputs_and_files_by_key(write, tmp_path, workers):
    def mapper(offset, line, context):
        context.write("lines", None, line)
        yield line, 1

    def reducer(key, values, context):
        context.write(key, key, sum(values))
        context.write("0", key, None)

    names = [*map(str, range(1, 100)), "../up", "_hidden", "part-00000"]
    job, source = Job(mapper, reducer).then(Job(name="later")), write("\n".join(names))
    for _ in range(2):
        files = job.run(source, tmp_path / "out", workers=workers, split_size=99, overwrite=True).files
    found = {file.name: file.read_text() for file in files}
    assert (len(found), found["part-00000"]) == (len(names) + 3, "")
    assert (found["lines-m-00000"].split(), found["0-r-00000"].split()) == (names, sorted(names))
    assert (found["%2E.%2Fup-r-00000"], found["%5Fhidden-r-00000"]) == ("../up\t1\n", "_hidden\t1\n")
    result = job.run(source, workers=workers)
    assert (list(result), list(result.output("../up"))) == ([], [("../up", 1)])
