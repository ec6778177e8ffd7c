"""The job model as users write it."""

import enum
import io
import os
import re
import tarfile
import threading
import zipfile
from collections import Counter, namedtuple
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from engine import (
    Input,
    InputError,
    InputFormat,
    Job,
    JobError,
    Mapper,
    OutputFormat,
    Partitioner,
    RecordReader,
    Reducer,
    TaskError,
    chain,
)
from engine.formats import FileInputFormat, LineRecordReader, NullOutputFormat, ParagraphInputFormat
from engine.lib import Count, Mean, SortByValue, Sum, Words
from tests.support import ListFormat, listed, words

everywhere = pytest.mark.parametrize("workers", [None, 0, 2])


def through(pairs, reducer=None, **description):
    return list(Job(None, reducer, input_format=ListFormat(pairs), **description).run("pairs", workers=0))


class Lines(Mapper):
    def __init__(self, tag):
        self.tag, self.seen = tag, 0

    def setup(self, context):
        yield "setup", (Path(context.split.path).name, context.split.start, self.seen)

    def map(self, key, value, context):
        self.seen += 1

    def cleanup(self, context):
        yield self.tag, self.seen


@everywhere
def test_each_split_gets_a_fresh_mapper(write, workers):
    paths = [write("a\nb\nc\nd\n", "a.txt"), write("e\n", "b.txt")]
    mapper = Lines("lines")
    assert dict(Job(mapper, listed).run(paths, split_size=5, workers=workers)) == {
        "lines": [3, 1, 1],
        "setup": [("a.txt", 0, 0), ("a.txt", 5, 0), ("b.txt", 0, 0)],
    }
    assert mapper.seen == 0


@everywhere
def test_a_reducer_sees_its_whole_partition_in_order(write, workers):
    class Running(Reducer):
        def setup(self, context):
            self.total = 0

        def reduce(self, key, values, context):
            self.total += sum(values)
            yield key, self.total

        def cleanup(self, context):
            yield "all", self.total

    result = Job(words, Running()).run(write("b a\nc a\n"), workers=workers, split_size=2)
    assert list(result) == [("a", 2), ("b", 3), ("c", 4), ("all", 4)]


@everywhere
def test_a_chain_mixes_functions_classes_and_native_stages(write, workers):
    class Long(Mapper):
        def map(self, word, count, context):
            if len(word) > 1:
                yield [word], count  # what passes inside a chain need not be fit for a key

        def cleanup(self, context):
            yield ["end"], 5

    def shout(offset, line, *, context):
        yield context.split.start, line.upper()

    mapper = chain(shout, Words(), chain(Long(), lambda boxed, count: [(boxed[0], count)]))
    assert list(Job(mapper, Sum()).run(write("ab c ab\nde"), workers=workers)) == [("AB", 2), ("DE", 1), ("end", 5)]


def test_native_stages_can_be_called_and_subclassed(write):
    class Short(Words):
        def map(self, key, value, context):
            return [pair for pair in super().map(key, value, context) if len(pair[0]) < 2]

    class Frequent(Sum):
        def reduce(self, key, values, context):
            return [pair for pair in super().reduce(key, values, context) if pair[1] > 1]

    assert list(Job(Short(), Frequent()).run(write("a b aa aa a"))) == [("a", 2)]


@everywhere
def test_a_pipeline_passes_typed_pairs_and_adds_up_counters(write, workers, scratch):
    @dataclass
    class Seen:
        times: int

    def box(word, counts):
        yield word, Seen(sum(counts))

    def unbox(word, seen, context):
        context.increment("Seen", type(seen).__name__, isinstance(seen, Seen))
        yield word, seen.times

    pipeline = Job(words, box, name="count").then(Job(unbox, map_only=True)).then(SortByValue(descending=True))
    with pipeline.run(write("b a b\nc b a"), workers=workers, split_size=4) as result:
        assert list(result) == list(result) == [("b", 3), ("a", 2), ("c", 1)]
        assert result.counters["Seen"] == {"Seen": 3}
        assert [stage.counters["task"]["MAP_INPUT_RECORDS"] for stage in result.stages] == [2, 3, 3]
        assert (result.counters["task"]["MAP_INPUT_RECORDS"], result.stages[0].name) == (8, "count")
    assert list(scratch.iterdir()) == []
    with pytest.raises(JobError, match="closed"):
        list(result)


def test_a_collected_result_frees_its_scratch(write, scratch):
    pairs = iter(Job(words).run(write("a b")))
    assert next(pairs) == ("a", 1) and list(scratch.iterdir())
    del pairs
    assert list(scratch.iterdir()) == []


@everywhere
def test_a_join_of_inputs_with_their_own_formats_and_mappers(write, workers):
    people = Input(write("2 bo\n1 al", "people"), mapper=lambda _, line: [(int(line[0]), (0, line[2:]))])
    notes = Input(write("1\nlate\n\n1\nearly", "notes"), ParagraphInputFormat())
    job = Job(lambda _, text: [(int(text[0]), (1, text[2:]))], listed, sort_values=True)
    assert list(job.run([notes, people], workers=workers)) == [
        (1, [(0, "al"), (1, "early"), (1, "late")]),
        (2, [(0, "bo")]),
    ]


class Kind(enum.Enum):
    SHORT = 1


@everywhere
def test_counters(write, workers):
    def mapper(offset, line, context):
        context.increment(Kind.SHORT)
        context.increment(Kind.SHORT, 2)
        context.increment("Text", "letters", len(line))
        context.set_status(line)
        yield context.counter(Kind.SHORT), context.counter("task", "MAP_INPUT_RECORDS")

    result = Job(mapper).run(write("ab\ncde"), workers=workers)
    assert list(result) == [(3, 1), (6, 2)]
    assert (result.counters["Kind"], result.counters["Text"]) == ({"SHORT": 6}, {"letters": 5})
    assert result.counters["None"]["such"] == 0


def test_counters_are_limited(write):
    with pytest.raises(JobError, match="at most 10,000 counters"):
        Job(lambda _, line, context: context.increment("By data", line)).run(write("\n".join(map(str, range(10_001)))))


@everywhere
def test_side_files_folders_and_archives(write, tmp_path, workers):
    table = write("one", "tables/t.txt")
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as zipped, tarfile.open(tmp_path / "t.tgz", "w:gz") as tar:
        zipped.writestr("in/z.txt", "two")
        tar.add(table, "t.txt")

    def mapper(offset, line, context):
        name, _, inner = line.partition(" ")
        yield line, (context.file(name) / inner).read_text()

    job = Job(mapper, map_only=True, files=[table, table.parent, tmp_path / "z.zip", f"{tmp_path}/t.tgz#alias"])
    result = job.run(write("t.txt\ntables t.txt\nz.zip in/z.txt\nalias t.txt"), workers=workers)
    assert [text for _, text in result] == ["one", "one", "two", "one"]
    with pytest.raises(TaskError, match="no side file 'nope'"):
        job.run(write("nope"), workers=workers)


def test_bad_side_files(write, tmp_path, nothing_left):
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as zipped:
        zipped.writestr("../escaped", "x")
    for file, message in [
        ("z.zip", "'../escaped' would land outside"),
        ("gone", "No such"),
        (write("", "e.tar"), "unpack"),
    ]:
        with pytest.raises(InputError, match=message):
            Job(files=[tmp_path / file]).run(write("a"), tmp_path / "out")
    nothing_left()


@everywhere
def test_a_custom_partitioner(write, tmp_path, workers):
    class ByLength(Partitioner):
        def partition(self, key, count):
            return len(key) - 1

    job = Job(Words(), Sum(), partitioner=ByLength(), partitions=3)
    files = job.run(write("bb a aa a"), tmp_path / "out", workers=workers).files
    assert [file.read_text() for file in files] == ["a\t2\n", "aa\t1\nbb\t1\n", ""]
    with pytest.raises(TaskError, match=r"partitioner failed on the key 'long'.*from 0 to 2"):
        job.run(write("long"), workers=workers)


@pytest.mark.parametrize(
    ("key", "code"),
    [("", 1), ("a", 128), (b"a", 128), ("Aa", 3073), ("é", -1017), (7, 7), (-1, -1), (2**32 + 5, 5), (2**63 - 1, -1)],
)
def test_the_hash_partitioner_is_hadoops(key, code):
    def where(key, values, context):
        yield key, context.partition

    assert Partitioner().partition(key, 61) == (code & 0x7FFFFFFF) % 61
    assert through([(key, 0)], where, partitions=7) == [(key, (code & 0x7FFFFFFF) % 7)]


def test_equal_keys_keep_their_first_spelling():
    Point = namedtuple("Point", "x y")
    Level = enum.IntEnum("Level", "ONE TWO")
    pairs = [(1.0, 0), (True, 1), (np.int8(1), 2), (Point(1, "a"), 3), ((1.0, np.str_("a")), 4), (Level.TWO, 5), (2, 6)]
    found = through([*pairs, (np.float32(0.5), 7)], listed)
    assert found == [(0.5, [7]), (1, [0, 1, 2]), (2, [5, 6]), ((1, "a"), [3, 4])]
    assert [type(key) for key, _ in found] == [float, float, Level, Point]


def test_values_are_captured_at_the_yield(write):
    def mapper(offset, line):
        seen = []
        for word in line.split():
            seen.append(word)
            yield "k", seen
        seen.append(seen)
        yield "loop", seen

    found = dict(Job(mapper, listed).run(write("a b")))
    assert found["k"] == [["a"], ["a", "b"]]
    assert found["loop"][0][2] is found["loop"][0]


def test_values_can_be_read_once_and_only_during_their_call():
    kept = []

    def twice(key, values):
        yield sum(values), max(values, default=None)

    def late(key, values):
        kept.append(values)
        yield key, next(kept[0])

    with pytest.raises(TaskError, match="only once"):
        through([("a", 1)], twice)
    with pytest.raises(TaskError, match="only during the call"):
        through([("a", 1), ("a", 2), ("b", 3)], late)
    assert through([("a", 1), ("a", 2), ("b", 3)], lambda key, values: [(key, next(values))]) == [("a", 1), ("b", 3)]


def test_a_python_combiner_runs_and_may_not_change_the_key(write):
    result = Job(words, Sum(), combiner=lambda word, counts: [(word, sum(counts))]).run(write("a a b"))
    assert list(result) == [("a", 2), ("b", 1)]
    assert [result.counters["task"][f"COMBINE_{side}_RECORDS"] for side in ("INPUT", "OUTPUT")] == [3, 2]
    with pytest.raises(TaskError, match=r"combiner failed on the key 'a'.*changed the key"):
        Job(words, Sum(), combiner=lambda word, counts: [(word.upper(), 1)]).run(write("a"))


@pytest.mark.parametrize(
    "description",
    [
        {"combiner": Count()},
        {"combiner": Mean()},
        {"map_only": True, "reducer": listed},
        {"map_only": True, "combiner": listed},
        {"partitions": 0},
        {"mapper": Lines},
        {"mapper": "words"},
        {"mapper": lambda line: line},
        {"mapper": lambda key, value, ctx: None},
        {"input_format": ParagraphInputFormat},
    ],
)
def test_a_wrong_description_is_refused_at_once(description):
    with pytest.raises(JobError):
        Job(**description)


@pytest.mark.parametrize("options", [{"memory": "lots"}, {"workers": -1}, {"split_size": 0}, {"attempts": 0}])
def test_wrong_run_options(write, options):
    with pytest.raises(JobError, match=next(iter(options))):
        Job().run(write("a"), **options)


def test_a_job_cannot_be_changed():
    job = Job(words)
    with pytest.raises(AttributeError):
        job.mapper = None
    assert job.mapper is words


def test_a_job_that_cannot_be_copied_says_so(write):
    lock = threading.Lock()
    with pytest.raises(JobError, match="in setup"):
        Job(lambda key, value: [(key, lock.locked())]).run(write("a"))


@everywhere
@pytest.mark.parametrize(
    ("mapper", "message"),
    [
        (lambda _, line: (line, 1), "returned .*yield key, value"),
        (lambda _, line: ((1, 2), (3, 4)), "returned"),
        (lambda _, line: {(1, 2): 3}, "returned"),
        (lambda _, line: iter([line]), "yielded 'ab', which is not a pair"),
        (lambda _, line: [(1, 2, 3)], "not a pair"),
        (lambda _, line: [([line], 1)], "a list cannot be a key"),
        (lambda _, line: [((1, {line}), 1)], "a set cannot be a key"),
        (lambda _, line: [(line, "1")], "only numbers"),
    ],
)
def test_a_wrong_thing_yielded(write, tmp_path, nothing_left, workers, mapper, message):
    job = Job(lambda offset, line: mapper(offset, line) if offset else None, Sum())
    with pytest.raises(TaskError, match=message) as caught:
        job.run(write("ok\nab\n"), tmp_path / "out", workers=workers)
    assert (caught.value.line, caught.value.record) == (2, "ab")
    nothing_left()


def test_keys_nest_only_so_deep():
    key = ()
    for _ in range(31):
        key = (key,)
    assert through([(key, 1)]) == [(key, 1)]
    with pytest.raises(TaskError, match="nested at most 32 deep"):
        through([((key,), 1)])


@pytest.mark.parametrize("values", [[(1, 2), (1, 2, 3)], [1, (1,)], [0.5, __import__("decimal").Decimal(1)]])
def test_values_that_cannot_be_added_name_their_key(values):
    with pytest.raises(TaskError, match=r"on the key 'k'.*cannot be added"):
        through([("k", value) for value in values], Sum())


@everywhere
def test_an_exception_is_located_and_is_the_cause(write, tmp_path, nothing_left, workers):
    class Odd(Exception):
        pass

    def picky(word, count):
        if word == "bad":
            raise Odd("no good")
        yield word, 1

    path = write("fine\r\n" * 500 + "a bad one\n" + "fine\n" * 500)
    with pytest.raises(TaskError) as caught:
        Job(chain(Words(), picky), Sum()).run(path, tmp_path / "out", workers=workers, split_size=700)
    error = caught.value
    assert (error.path, error.line, error.record) == (str(path), 501, "a bad one")
    assert isinstance(error.__cause__, Odd)
    assert re.search(
        r'Odd: no good\n  record: .*\n  File ".*test_jobs.py", line \d+, in picky\n +raise Odd', str(error)
    )
    nothing_left()
    with pytest.raises(TaskError, match="reducer failed on the key 'bad': Odd"):
        Job(Words(), picky).run(path, tmp_path / "out", workers=workers)
    nothing_left()


@everywhere
def test_what_a_mapper_prints_is_shown_and_is_never_data(write, workers, capsys):
    def mapper(offset, line):
        print("saw", line)
        yield line, 1

    out = io.BytesIO()
    Job(mapper).run(write("é"), out, workers=workers)
    assert out.getvalue() == "é\t1\n".encode()
    assert tuple(capsys.readouterr()) == ("", "saw é\n")


@everywhere
def test_a_source_that_is_no_file(workers):
    class Numbers(RecordReader):
        def __init__(self, split):
            self.split = split

        def __iter__(self):
            for done, number in enumerate(self.split):
                self.progress = done / len(self.split)
                yield number, number * number

    class Ranges(InputFormat):
        def splits(self, inputs, split_size):
            return [range(start, start + 10) for end in inputs for start in range(0, end, 10)]

        def reader(self, split, context):
            return Numbers(split)

    job = Job(lambda n, square: [(n % 2, square)], Sum(), input_format=Ranges())
    assert dict(job.run([30, 10], workers=workers)) == {0: 4060 + 120, 1: 4495 + 165}


@pytest.mark.parametrize("splittable", [False, True])
def test_a_format_built_on_the_line_reader(write, tmp_path, splittable):
    class Numbers(FileInputFormat):
        def accepts(self, path):
            return path.endswith(".num")

        def splittable(self, path):
            return splittable

        def reader(self, split, context):
            for _, line in LineRecordReader(split):
                yield int(line), split.start

    write("x", "in/skip.txt")
    write("1\n2\n3\n4\n", "in/a.num")
    job = Job(input_format=Numbers())
    assert list(job.run(tmp_path / "in", split_size=3)) == list(
        zip([1, 2, 3, 4], [0, 0, 3, 3] if splittable else [0] * 4, strict=True)
    )
    write("1\n2\nx\n", "in/b.num")
    with pytest.raises(TaskError, match=r"b\.num, line 3: the input format failed: ValueError"):
        job.run(tmp_path / "in", split_size=3)


@pytest.mark.parametrize("count", [1, 2000])
@pytest.mark.parametrize(("records", "role"), [([(0, 1)], "mapper"), ([(0, "a"), 5], "input format")])
def test_a_native_mapper_and_a_python_format_each_get_their_own_blame(records, role, count):
    job = Job(Words(), input_format=ListFormat(records[:1] * count + records[1:], 5000))
    with pytest.raises(TaskError, match=f"the {role} failed"):
        job.run("records")


class Journal(OutputFormat):
    """Stands for a database: it writes outside the engine's files."""

    def __init__(self, folder):
        self.folder, self.events = folder, []

    def writer(self, task):
        class Writer:
            file = (self.folder / f"{task.name}.{task.attempt}").open("x")

            def write(self, key, value):
                print(key, value, file=self.file)

            def close(self):
                self.file.close()

        return Writer()

    def commit(self, tasks):
        self.events.append([(self.folder / f"{task.name}.{task.attempt}").read_text() for task in tasks])

    def abort(self):
        self.events.append("aborted")


@everywhere
@pytest.mark.parametrize(
    ("description", "expected"),
    [({"reducer": Sum(), "partitions": 2}, ["a 2\n", "b 1\n"]), ({"map_only": True}, ["a 1\nb 1\na 1\n"])],
)
def test_a_custom_output_format(write, tmp_path, workers, description, expected):
    journal = Journal(tmp_path)
    job = Job(words, output_format=journal, **description)
    result = job.run(write("a\nb\na"), workers=workers, split_size=2)
    assert result.counters["task"]["MAP_OUTPUT_RECORDS"] == 3
    with pytest.raises(InputError):
        job.run(write(b"\xff"), workers=workers)
    assert journal.events == [expected, "aborted"]


def test_null_output(write, tmp_path):
    result = Job(Words(), Sum(), output_format=NullOutputFormat()).run(write("a b a"), tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["_SUCCESS"]
    assert result.counters["task"]["REDUCE_OUTPUT_RECORDS"] == 2


def test_many_files_share_tasks_and_each_record_knows_its_own(write, tmp_path):
    for n in range(300):
        write(f"{n}\n", f"in/{n:03}")
    job = Job(lambda _, line, context: [(Path(context.split.path).name, line)], map_only=True)
    result = job.run(tmp_path / "in", workers=2)
    assert list(result) == [(f"{n:03}", str(n)) for n in range(300)]
    assert Counter(attempt.kind for attempt in result.stages[0].attempts)["map"] < 5


def test_a_submitted_job_is_what_it_was_at_the_call(write, tmp_path, monkeypatch):
    monkeypatch.chdir(write("here", "a/in").parent)
    handles = [Job(lambda _, line: [(tag, line)]).submit("i*", f"out{tag}") for tag in "xyz"]  # noqa: B023
    monkeypatch.chdir(write("elsewhere", "b/in").parent)
    assert [handle.wait().files[0].read_text() for handle in handles] == ["x\there\n", "y\there\n", "z\there\n"]
    assert (tmp_path / "a/outx").exists()


def test_a_mapper_that_changes_folder_still_gets_its_input(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("1\n2\n3\n"), write("7\n8\n9\n", "other/in.txt")
    job = Job(lambda _, line: os.chdir(tmp_path / "other") or [(line, None)])
    assert [line for line, _ in job.run("in.txt", workers=1, split_size=1)] == ["1", "2", "3"]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_counter_does_not_show_which_splits_share_a_task(write, workers):
    def mapper(offset, line, context):
        context.increment("Lines", "seen")
        yield context.counter("Lines", "seen"), context.counter("task", "MAP_INPUT_RECORDS")

    assert list(Job(mapper, Sum()).run(write("abc\n" * 7), split_size=8, workers=workers)) == [(1, 3), (2, 6), (3, 3)]
