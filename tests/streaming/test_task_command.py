"""`mrengine task`: the roles of a Python job as streaming programs."""

import random
import subprocess
from collections import namedtuple

import pytest

from engine import Context, InputError
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.order import Order
from engine._core.sinks.sink import CallingSink
from engine.formats import LineRecordReader
from engine.formats.file_split import FileSplit
from engine.streaming.roles._typed_lines import TypedLineSegments, TypedLineWriter
from tests.support import mrengine, random_key, random_value, rank

Point = namedtuple("Point", "x y")
AWKWARD = ["", "1", "-1", "01", "-0", "-", "\\", '\\"a"', "a\tb", "a\r\n", "\ufeff", "None", "\\#00", -(2**63), 10**30]


def written(pairs):
    blocks = []
    sink = TypedLineWriter(Context().meter, blocks.append)
    for pair in pairs:
        sink.put(*pair)
    sink.close()
    return b"".join(blocks)


def read(path):
    context, pairs = Context(), []
    with LineRecordReader(FileSplit(str(path), 0, 1 << 20, whole=True), context, encoding=None, keep_bom=True) as lines:
        groups = Groups(TypedLineSegments(context.meter, lines.scanner, "pipe", True), Order())
        groups.feed(out := CallingSink(context.meter, lambda *pair: pairs.append(pair)))
    out.close()
    return pairs, groups.groups


@pytest.mark.parametrize("seed", range(5))
def test_equal_keys_meet_after_a_byte_sort_and_all_types_survive(write, seed):
    rng = random.Random(seed)
    keys = [*AWKWARD, 1, 1.0, True, (1, 2), Point(1.0, 2), *(random_key(rng) for _ in range(400))]
    pairs = [(key, (i, rng.choice([random_value(rng), keys[i]]))) for i, key in enumerate(keys)]
    pairs += [(key, key) for key in keys]
    found, groups = read(write(b"".join(sorted(written(pairs).splitlines(keepends=True)))))
    assert groups == len({rank(key) for key in keys})
    assert sorted((rank(k), repr(v)) for k, v in found) == sorted((rank(k), repr(v)) for k, v in pairs)
    assert {repr(key) for key, _ in found} <= set(map(repr, keys))


def test_ordinary_pairs_are_readable():
    pairs = [("café au lait", 12), (-7, "3rd"), (("a", 1), 1.5), (True, None), ("12", 10**25)]
    assert written(pairs).decode().splitlines() == [
        "café au lait\t12",
        "-7\t3rd",
        '\\("a",1)\t\\1.5',
        "1\t\\None\t\\True",
        f'\\"12"\t{10**25}',
    ]


@pytest.mark.parametrize(
    "line",
    [b"b", b"b\t\xff", b"b\t\\", b'b\t\\"a', b"b\t\\(1", b"b\t\\1x", b'b\t\\"\\ff"', b"b\t\\date0", b"b\t\\{[]:1}",
     b"b\t1\t\\[1]", b'b\t\\decimal"x"', b'b\t\\pickle""', b"b\t\\" + b"(" * 9999],
)  # fmt: skip
def test_a_bad_line_is_located(write, line):
    with pytest.raises(InputError, match="pipe, line 2: "):
        read(write(b"a\t1\n" + line + b"\n"))


def pipe(path, text, *roles):
    data, errors = text.encode(), b""
    for role in roles:
        if role == "sort":
            data = subprocess.run(["sort"], input=data, env={"LC_ALL": "C"}, capture_output=True, check=True).stdout
        else:
            done = mrengine("task", role, path, input=data)
            assert done.returncode == 0, done.stderr.decode()
            data, errors = done.stdout, errors + done.stderr
    return data.decode(), errors.decode()


JOB = """
import os
from dataclasses import dataclass
from engine import Job

@dataclass
class Seen:
    times: int

def numbers(offset, line, context):
    print("chatter", end="")
    os.write(1, b"raw\\n")
    context.set_status("at\\n" + line)
    for word in line.split():
        context.increment("Words, all", context.file("side.txt").read_text())
        yield eval(word), Seen(1)

def combine(key, values):
    yield key, Seen(sum(value.times for value in values))

def total(key, values):
    yield repr(key), sum(value.times for value in values if type(value) is Seen)

job = Job(numbers, total, combiner=combine, files=os.path.dirname(__file__) + "/side.txt")
"""


def test_a_python_job_gives_what_run_gives(write):
    write("seen", "side.txt")
    path, text = write(JOB, "j.py"), "1 '1' 1.0 (2,'a')\nTrue '1' 10 2.5\n"
    output, errors = pipe(path, text, "map", "sort", "combine", "sort", "reduce")
    assert sorted(output.splitlines()) == ["'1'\t2", "(2, 'a')\t1", "1\t3", "10\t1", "2.5\t1"]
    assert [line for line in errors.splitlines() if "reporter:" in line] == [
        "reporter:status:at 1 '1' 1.0 (2,'a')",
        "reporter:status:at True '1' 10 2.5",
        "reporter:counter:Words; all,seen,8",
    ]
    assert "chatter" in errors


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [("Sum()", "k\t2.0\n"), ("Mean()", "k\t0.5\n"), ("Count()", "k\t4\n"), ("Distinct(count=True)", "k\t3\n")],
)
def test_native_reducers_stay_exact_through_a_combine(write, reducer, expected):
    source = f"from engine import Job, lib\njob = Job(lambda _, x: [('k', float(x))], lib.{reducer})"
    path = write(source, "j.py")
    halves = [pipe(path, half, "map", "combine")[0] for half in ("1e100\n1\n", "1\n-1e100\n")]
    assert pipe(path, "".join(halves), "reduce")[0] == expected


def test_a_map_only_job_writes_its_own_format(write):
    path = write("from engine import Job\njob = Job(lambda _, line: [(line, (1.5, '2'))], map_only=True)", "j.py")
    assert pipe(path, "b\na\n", "map")[0] == "b\t1.5\t2\na\t1.5\t2\n"


def test_commands_serve_as_its_stages_and_leave_nothing(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "from engine import Job\nfrom engine.lib import Command\njob = Job(Command('cat'), Command('uniq'))"
    path, before = write(source, "j.py"), set(tmp_path.iterdir())
    assert pipe(path, "b\t1\na\t2\nb\t1\n", "map", "sort", "reduce")[0] == "a\t2\nb\t1\n"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("format", "takes_later_parts"),
    [("TextInputFormat()", True), ("DelimitedInputFormat()", True), ("DelimitedInputFormat(header=True)", False),
     ("CsvInputFormat()", False), ("ParagraphInputFormat()", False), ("WholeFileInputFormat()", False)],
)  # fmt: skip
def test_a_map_knows_its_file_under_a_streaming_job(write, monkeypatch, format, takes_later_parts):
    job = f"Job(lambda key, value, context: [(context.split.path, 1)], input_format=formats.{format})"
    path = write(f"from engine import Job, formats\njob = {job}", "j.py")
    monkeypatch.setenv("mapreduce_map_input_file", "file:/data/a.gz")
    monkeypatch.setenv("mapreduce_map_input_start", "0")
    assert set(pipe(path, "a\nb\n", "map")[0].splitlines()) == {"/data/a.gz\t1"}
    monkeypatch.setenv("mapreduce_map_input_start", "4")
    done = mrengine("task", "map", path, input=b"c\n")
    assert (done.returncode == 0, b"split.minsize" not in done.stderr) == (takes_later_parts, takes_later_parts)


@pytest.mark.parametrize(
    ("job", "role", "text", "message"),
    [
        ("Job(sort_key=len)", "map", "", "sort_key"),
        ("Job(sort_values=True)", "reduce", "", "sort_values"),
        ("Job().then(Job())", "map", "", "pipeline of 2 stages"),
        ("Job()", "reduce", "b\t1\na\t1\n", "line 2: the lines are not in byte order"),
        ("Job(lambda _, x: [(int(x), 1)])", "map", "1\nx\n", "standard input, byte 2: the mapper failed: ValueError"),
    ],
)
def test_refusals_give_the_reason(write, job, role, text, message):
    done = mrengine("task", role, write(f"from engine import Job\njob = {job}", "j.py"), input=text.encode())
    assert done.returncode == 1
    assert message in done.stderr.decode()
