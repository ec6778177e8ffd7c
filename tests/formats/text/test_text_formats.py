"""Key-value lines, N lines and whole files."""

import gzip
import random

import pytest

from engine import Context, InputError, Job, JobError, Mapper, TaskError
from engine.formats import KeyValueTextInputFormat, NLineInputFormat, TextInputFormat, WholeFileInputFormat


def same(key, value):
    yield key, value


def records(format, path, mapper=None, **options):
    return list(Job(mapper, input_format=format, map_only=True).run(path, workers=0, **options))


@pytest.mark.parametrize("separator", ["\t", "::", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16", None])
def test_key_value_lines_are_cut_at_the_first_separator(separator, encoding, write):
    rng = random.Random(1)
    lines = ["".join(rng.choices(["a", ":", "\t", "é", "b" * 70], k=rng.randint(0, 6))) for _ in range(60)]
    path = write("".join(line + "\r\n" for line in lines).encode(encoding or "utf-8"))
    expected = [line.partition(separator)[::2] for line in lines]
    if encoding is None:
        expected = [(key.encode(), value.encode()) for key, value in expected]
    format = KeyValueTextInputFormat(separator=separator, encoding=encoding)
    assert records(format, path) == records(format, path, same, split_size=301) == expected
    with format.reader(next(iter(format.splits([path], 1 << 20))), Context()) as reader:
        assert list(reader) == expected


def test_a_mappers_failure_on_a_key_value_line_is_located(write):
    with pytest.raises(TaskError) as caught:
        records(KeyValueTextInputFormat(), write("a\t1\nb\tx\n"), lambda key, value: [(key, int(value))])
    assert caught.value.line == 2


class Gather(Mapper):
    def setup(self, context):
        self.lines = []

    def map(self, key, value, context):
        self.lines.append(value)

    def cleanup(self, context):
        yield None, self.lines


@pytest.mark.parametrize("n", [1, 2, 5, 100])
@pytest.mark.parametrize("name", ["in.txt", "in.gz"])
def test_each_mapper_gets_n_lines(n, name, write):
    rng = random.Random(n)
    data = b"\n" + b"".join(rng.choices([b"a", b"bc", b"\n", b"\r", b"\r\n"], k=50))
    lines = data.decode().splitlines()
    path = write(gzip.compress(data) if name == "in.gz" else data, name)
    groups = [group for _, group in records(NLineInputFormat(n), path, Gather(), split_size=1)]
    assert groups == [lines[start : start + n] for start in range(0, len(lines), n)]


def test_n_lines_with_a_crlf_across_two_reads(write):
    first = "a" * ((1 << 20) - 1)
    assert records(NLineInputFormat(), write(first + "\r\nb\r")) == [(0, first), ((1 << 20) + 1, "b")]


def test_whole_files(write, tmp_path):
    paths = [write("\ufeffa\r\né", "in/a"), write(gzip.compress(b"b" * 100_000), "in/b.gz"), write("", "in/c")]
    found = records(WholeFileInputFormat(), tmp_path / "in", split_size=1)
    assert found == list(zip(map(str, paths), ["a\r\né", "b" * 100_000, ""], strict=True))
    assert records(WholeFileInputFormat(encoding=None), paths[0]) == [(str(paths[0]), paths[0].read_bytes())]


def test_whole_files_that_are_too_long_or_not_text(write, tmp_path):
    format = WholeFileInputFormat(max_record_size=100)
    fits = write("a" * 100, "in/fits")
    for path in (write("a" * 101, "in/long"), write(gzip.compress(bytes(101)), "in/long.gz")):
        with pytest.raises(InputError, match="longer than 100 bytes"):
            records(format, path)
    with pytest.raises(InputError, match="encoding=") as caught:
        records(format, write(b"a\r\nb\r\xff", "in/binary"))
    assert caught.value.line == 3
    assert records(format, tmp_path / "in", skip_errors=3) == [(str(fits), "a" * 100)]


@pytest.mark.parametrize(
    "format",
    [
        TextInputFormat(errors="replace"),
        TextInputFormat(encoding=None, delimiter="\n", keep_bom=True),
        TextInputFormat(encoding="latin-1"),
        KeyValueTextInputFormat(errors="replace"),
    ],
)
def test_small_files_read_together_give_what_each_gives_alone(format, write, tmp_path):
    def placed(key, value, context):
        yield context.split.path, (key, value)

    rng = random.Random(2)
    parts = [b"\xef\xbb\xbf", b"a", b"b\tc", b"\n", b"\r", b"\r\n"] * 30 + [b"\xff", b"\n" * 2100]
    paths = [write(b"".join(rng.choices(parts, k=rng.randint(0, 5))), f"in/{n:03}") for n in range(300)]
    paths.append(write(gzip.compress(b"last"), "in/z.gz"))
    alone = [(split.path, record) for split in format.splits(paths, 1 << 20) for record in read_alone(format, split)]
    assert records(format, tmp_path / "in", placed, split_size="1MB") == alone
    assert records(format, tmp_path / "in") == [record for _, record in alone]


def read_alone(format, split):
    with format.reader(split, Context()) as reader:
        return list(reader)


def test_failures_among_small_files_are_located(write, tmp_path):
    paths = [write(data, f"in/{n}") for n, data in enumerate([b"1\n2", b"3\nx\n", b"4\n5\n\xff", b"y", b"6"])]
    job = Job(lambda offset, line: [(int(line), None)])
    with pytest.raises(TaskError) as caught:
        job.run(tmp_path / "in")
    assert (caught.value.path, caught.value.line) == (str(paths[1]), 2)
    result = job.run(tmp_path / "in", skip_errors=3)
    assert [(bad.path, bad.line) for bad in result.skipped] == [
        (str(paths[n]), at) for n, at in [(1, 2), (2, 3), (3, 1)]
    ]
    assert [key for key, _ in result] == [1, 2, 3, 4, 5, 6]
    assert result.counters["task"]["BYTES_READ"] == 14


def test_wrong_options():
    with pytest.raises(JobError, match="a whole number of at least 1, not 0"):
        NLineInputFormat(0)
    with pytest.raises(JobError, match="the separator is empty"):
        KeyValueTextInputFormat(separator="")
