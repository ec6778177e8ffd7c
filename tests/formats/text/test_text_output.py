"""Text output holds all of the data, in the right columns."""

import gzip
import io
import threading
from collections import Counter, OrderedDict, UserList, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from engine import Job, OutputError, TaskError
from engine.formats import SequenceFileInputFormat, SequenceFileOutputFormat, TextOutputFormat
from engine.lib import Sum
from engine.runtime.tasks import pair_spool
from tests.support import ListFormat

Point = namedtuple("Point", "x y")
Plan = Enum("Plan", {"FREE": "free"}, type=str)
Level = Enum("Level", {"HIGH": 3}, type=int)
Colour = Enum("Colour", ["RED"])


@dataclass
class Row:
    cells: object
    secret: str = field(default="hush", repr=False)


@dataclass
class Average:
    numbers: np.ndarray

    def __repr__(self):
        return f"about {self.numbers.mean()}"


class Tags(msgspec.Struct):
    names: set


class Nameless:
    pass


def text_of(pairs, **options):
    job = Job(lambda key, value: pairs, map_only=True, **formats([(0, 0)], **options))
    job.run("records", stream := io.BytesIO(), workers=0)
    return stream.getvalue().decode(options.get("encoding", "utf-8"))


def formats(records, **options):
    return {"input_format": ListFormat(records), "output_format": TextOutputFormat(**options)}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.arange(1500), str(list(range(1500)))),
        (np.array([[2 / 3], [987654321.125]]), "[[0.6666666666666666], [987654321.125]]"),
        (np.ma.array([4, 5], mask=[True, False]), "[None, 5]"),
        (np.array(7), "7"),
        (np.float32(0.1), "0.1"),
        (np.array([1], "M8[ns]"), "['1970-01-01T00:00:00.000000001']"),
        (np.array([(1, 2.5)], "i4,f8"), "[(1, 2.5)]"),
        ({np.str_("a"): [np.int8(1), (np.True_,)]}, "{'a': [1, (True,)]}"),
        ((1, (np.arange(2),)), "1\t[0, 1]"),
        (set("edcba"), "{'a', 'b', 'c', 'd', 'e'}"),
        ([{10, "a", 9.5, None}, set(), frozenset()], "[{None, 9.5, 10, 'a'}, set(), frozenset()]"),
        ({frozenset("dc"), frozenset("ba")}, "{frozenset({'a', 'b'}), frozenset({'c', 'd'})}"),
        (Counter(np.array([1, 2, 2])), "Counter({2: 2, 1: 1})"),
        (defaultdict(lambda: 0, a=1), "{'a': 1}"),
        (UserList([np.arange(2)]), "[[0, 1]]"),
        (deque([np.int64(1)], 3), "deque([1], maxlen=3)"),
        ({"a": np.int64(1)}.values(), "dict_values([1])"),
        ([Point(np.int64(1), 2)], "[Point(x=1, y=2)]"),
        (Row(np.arange(3)), "Row(cells=[0, 1, 2])"),
        (Tags(set("cba")), "Tags(names={'a', 'b', 'c'})"),
        (SimpleNamespace(a=np.int64(1)), "namespace(a=1)"),
        (Average(np.arange(3)), "about 1.0"),
        (Plan.FREE, "free"),
        ([Plan.FREE, Level.HIGH], "['free', 3]"),
        (Colour.RED, "Colour.RED"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_value_is_written_whole(value, text):
    assert text_of([("k", value)] * 2) == f"k\t{text}\n" * 2  # A class that has been seen takes a quicker way.


def test_a_record_with_plain_fields_does_not_vouch_for_the_next():
    rows = [Row(1), Tags("a"), Row(np.arange(2)), Tags(set("cba")), Row([Row(np.int8(1))])]
    expected = ["Row(cells=[0, 1])", "Tags(names={'a', 'b', 'c'})", "Row(cells=[Row(cells=1)])"]
    assert text_of([(None, row) for row in rows]).splitlines()[2:] == expected


def test_what_prints_whole_is_written_as_it_prints():
    values = [[1, "a", (2.5,)], {"a": date(2020, 1, 2)}, OrderedDict(a=1), defaultdict(int, a=1), range(3), Row("x")]
    values += [datetime(2020, 1, 2), ["<map object at 0x7f>"], 1j, Counter("abb"), {"a": 1}.items()]
    assert text_of([(None, value) for value in values]).splitlines() == list(map(str, values))


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda values: values, "list"),
        (lambda values: (1, [zip(values, values, strict=True)]), "list"),
        (lambda values: Row(value for value in values), "list"),
        (lambda values: Nameless(), "__str__"),
        (lambda values: {"a": "text".upper}, "address"),
    ],
)
def test_an_address_is_never_written(make, advice):
    job = Job(None, lambda key, values: [(key, make(values))], input_format=ListFormat([("k", 1)]))
    with pytest.raises(OutputError, match=advice):
        job.run("records", io.BytesIO(), workers=0)


def test_pandas_objects_are_whole_or_refused():
    pandas = pytest.importorskip("pandas")
    assert text_of([(None, pandas.Index(range(200)))]) == f"{list(range(200))}\n"
    for table in (pandas.Series([1]), pandas.DataFrame({"a": [1]})):
        with pytest.raises(OutputError, match="to_dict"):
            text_of([(None, table)], raw=True)
    times = [(pandas.Timestamp(nanoseconds), 1) for nanoseconds in (1000, 2000, 1000, 1001)]
    assert list(Job(None, Sum(), input_format=ListFormat(times[:3])).run("records")) == [
        (times[0][0], 2),
        (times[1][0], 1),
    ]
    with pytest.raises(TaskError, match="exact to a microsecond"):
        Job(None, Sum(), input_format=ListFormat(times)).run("records")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
@pytest.mark.parametrize(("errors", "text"), [("replace", "a??"), ("backslashreplace", r"a\udce9\ud83d")])
def test_errors_says_what_becomes_of_surrogates(encoding, errors, text):
    assert text_of([("a\udce9\ud83d", 1)], encoding=encoding, errors=errors) == f"{text}\t1\n"


@pytest.mark.parametrize(
    ("pairs", "options", "text"),
    [
        ([(None, 1), (None, 2)], {}, "1\n2\n"),
        ([(None, 1), ("a", 2), (None, 3)], {}, "\t1\na\t2\n\t3\n"),
        ([(None, 1), (("a", "b"), 2), (None, 3)], {"separator": "::"}, "::::1\na::b::2\n::::3\n"),
        ([(None, None), (7, None), (None, None)], {}, "\n7\n\n"),
        ([(None, ("shop", "sum")), (None, 1), ("a", 2)], {}, "shop\tsum\n\t1\na\t2\n"),
        ([(None, 1), ("a", 2)], {"raw": True}, "1\na\t2\n"),
        ([(None, 1)], {"missing_key": "NA"}, "NA\t1\n"),
    ],
)
def test_a_missing_key_keeps_its_column(pairs, options, text):
    assert text_of(pairs, **options) == text


def test_a_missing_key_keeps_its_column_in_a_part_of_its_own(tmp_path):
    apart = {"partitions": 2, "partitioner": lambda key, count: bool(key) % count}
    job = Job(None, Sum(), **apart, **formats([((7, 8), 100), (None, 5)]))
    assert [file.read_text() for file in job.run("records", tmp_path / "out").files] == ["\t\t5\n", "7\t8\t100\n"]


@pytest.mark.parametrize("split_size", [2000, 10**6])
@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}, {"encoding": "latin-1"}])
def test_a_missing_key_keeps_its_column_at_any_split_size(tmp_path, split_size, options):
    def mapper(offset, line):
        if offset == 0:
            yield None, ("key", "text")
        yield (line if line in ("400", "700") else None), "é" * 500

    (tmp_path / "in.txt").write_text("".join(f"{n}\n" for n in range(1500)))
    job = Job(mapper, map_only=True, output_format=TextOutputFormat(**options))
    [file] = job.run(tmp_path / "in.txt", tmp_path / "out", split_size=split_size // 4, workers=0).files
    data = gzip.decompress(file.read_bytes()) if "compression" in options else file.read_bytes()
    lines = [f"{n if n in (400, 700) else ''}\t{'é' * 500}" for n in range(1500)]
    assert data.decode(options.get("encoding", "utf-8")).splitlines() == ["key\ttext", *lines]


def test_a_stream_that_has_had_lines_with_no_key_refuses_a_key():
    job = Job(**formats([(None, "x" * 1000)] * 300 + [("late", 1)]))
    with pytest.raises(OutputError, match="missing_key="):
        job.run("records", io.BytesIO())


@pytest.mark.parametrize("held", [500, 1 << 20])
def test_many_compressed_extra_outputs_are_each_one_stream(tmp_path, monkeypatch, held):
    def deal(number, _, context):
        cells = [number]
        context.write(f"shop{number % 90}", number, cells)
        cells.clear()

    monkeypatch.setattr(pair_spool, "_MAX_HELD_BYTES", held)
    records = ListFormat([(number, None) for number in range(2700)], per_split=2700)
    job = Job(deal, map_only=True, input_format=records, output_format=TextOutputFormat(compression="gzip"))
    job.run("records", tmp_path / "out", workers=0)
    for shop in range(90):
        data = (tmp_path / f"out/shop{shop}-m-00000.gz").read_bytes()
        assert gzip.decompress(data).decode() == "".join(f"{n}\t[{n}]\n" for n in range(shop, 2700, 90))
        assert data.count(b"\x1f\x8b\x08") == 1


def test_many_extra_outputs_of_a_format_that_cannot_be_joined(tmp_path):
    def deal(key, values, context):
        context.write(f"shop{key % 70}", key, "x")

    records = ListFormat([(number, None) for number in range(140)])
    Job(None, deal, input_format=records, output_format=SequenceFileOutputFormat()).run("records", tmp_path / "out")
    last = Job(input_format=SequenceFileInputFormat()).run(tmp_path / "out/shop69-r-00000")
    assert list(last) == [(69, "x"), (139, "x")]


def test_a_late_extra_output_takes_a_value_that_cannot_be_pickled(tmp_path):
    class Guarded:
        def __init__(self):
            self.lock = threading.Lock()

        def __str__(self):
            return "guarded"

    def deal(key, value, context):
        for number in range(70):
            context.write(f"n{number}", 1, "plain")
        context.write("n69", 2, Guarded())

    Job(deal, input_format=ListFormat([(0, 0)])).run("records", tmp_path / "out", workers=0)
    assert (tmp_path / "out/n69-m-00000").read_text() == "1\tplain\n2\tguarded\n"
