import csv
import io
import random
from collections import deque
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from engine import BatchMapper, Job, TaskError, chain
from engine.formats import CsvInputFormat, ParagraphInputFormat
from engine.lib import Sum, Words
from tests.support import ListFormat, listed

COLUMNS = {"n": int, "x": float, "s": str, 2: bytes}
TABLE = CsvInputFormat(columns=COLUMNS, missing="NA")


class Batches(BatchMapper):
    def __init__(self, function, batch_size=37):
        self.function, self.batch_size = function, batch_size

    def map_batch(self, batch, context):
        return self.function(batch)


def mapped(mapper, path, format=None, **options):
    """As text, so that NaN equals itself, and 1 is neither 1.0 nor True."""
    return [repr(pair) for pair in Job(mapper, input_format=format, map_only=True).run(path, workers=0, **options)]


@pytest.fixture
def table(write):
    rng = random.Random(5)
    out = io.StringIO()
    ints = ["NA", 0, 1, -7, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
    rows = [
        [
            2**63 if i == 200 else rng.choice(ints),
            rng.choice(["NA", "nan", "-0.0", "1", "inf", rng.random()]),
            rng.choice(["NA", "", "a", "\0", "\1b", 'é,"\n', "\U0001f600" * 20]),
        ]
        for i in range(400)
    ]
    csv.writer(out).writerows([["n", "x", "s"], *rows])
    return write(out.getvalue())


TWINS = [
    (lambda b: [(b["n"], b["x"])], lambda _, r: [(r[0], r[1])]),
    (lambda b: [(b["x"], b["s"])], lambda _, r: [(r[1], r[2])]),
    (lambda b: [(b["s"], (b["n"], 1, None, "é"))], lambda _, r: [(r[2], (r[0], 1, None, "é"))]),
    (lambda b: [((b["s"], b["n"], b[2]), b.keys)], lambda offset, r: [((r[2], r[0], r[3]), offset)]),
    (lambda b: [((b["x"], (b[2], True)), 2.5)], lambda _, r: [((r[1], (r[3], True)), 2.5)]),
    (lambda b: [("all", b["n"] > 0)], lambda _, r: [("all", None if r[0] is None else r[0] > 0)]),
    (lambda b: [(b["s"][b["s"] != "a"], Decimal(1))], lambda _, r: [(r[2], Decimal(1))] * (r[2] != "a")),
    (lambda b: [(b["s"].isin(["", None]), list(b))], lambda _, r: [(r[2] in ("", None), r)]),
]


@pytest.mark.parametrize(("batched", "plain"), TWINS)
def test_a_batch_mapper_equals_its_twin(table, batched, plain):
    assert mapped(Batches(batched), table, TABLE, split_size=3000) == mapped(plain, table, TABLE)
    reduced = [Job(mapper, listed, input_format=TABLE).run(table, workers=0) for mapper in (Batches(batched), plain)]
    assert repr(list(reduced[0])) == repr(list(reduced[1]))


@pytest.mark.parametrize("width", [1, 9])
def test_runs_of_equal_keys(write, width):
    days = np.repeat([5, 2**60 + 1, 5, 6, 7], [1023, 1, 1500, 1, 2])
    mapper = Batches(lambda b: [(("x", *[days // 2] * width, days), days)])
    assert mapped(mapper, write("x")) == [repr((("x", *[d // 2] * width, d), d)) for d in days.tolist()]


def test_kept_arrays_stay_valid(table):
    class Keeper(BatchMapper):
        batch_size = 10

        def setup(self, context):
            self.kept = []

        def map_batch(self, batch, context):
            self.kept.append((batch["s"], batch["x"]))

        def cleanup(self, context):
            for texts, numbers in self.kept:
                yield from zip(texts, numbers.tolist(), strict=True)

    assert mapped(Keeper(), table, TABLE) == mapped(lambda _, r: [(r[2], r[1])], table, TABLE)


def test_in_worker_processes(write):
    path = write("day,delay\n" + "1,20\n2,NA\n1,3\n" * 500)
    mapper = Batches(lambda b: [(b["day"], (1, b["delay"].filled(0) > 15))])
    job = Job(mapper, Sum(), input_format=CsvInputFormat(columns={"day": int, "delay": int}))
    assert list(job.run(path, workers=2, split_size=2000)) == [(1, (1000, 500)), (2, (500, 0))]


def test_a_converted_column_is_an_array_of_objects(write):
    format = CsvInputFormat(columns={0: Decimal, 1: int}, bad_rows="skip")
    found = mapped(Batches(lambda b: [(b[1], b[0])], 2), write("1.10,1\n9,x\nNA,2\n3,3\n"), format)
    assert found == ["(1, Decimal('1.10'))", "(2, None)", "(3, Decimal('3'))"]


@pytest.mark.parametrize("kind", [int, float, Decimal])
@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (lambda n: n < 2, ["a", "d"]),
        (lambda n: n >= 0, ["a", "c", "d"]),
        (lambda n: n == 0, ["d"]),
        (lambda n: n != 0, ["a", "b", "c"]),
        (lambda n: np.full(4, 2) > n + 1, ["d"]),
        (lambda n: (n <= 0) | (n > 2), ["c", "d"]),
        (lambda n: np.where(n < 2, True, False), ["a", "d"]),
    ],
)
def test_a_missing_number_is_not_selected_as_zero(write, kind, chosen, expected):
    path, table = write("s,n\na,1\nb,NA\nc,3\nd,0\n"), CsvInputFormat(columns={"s": str, "n": kind})
    assert mapped(Batches(lambda b: [(b["s"][chosen(b["n"])], 1)]), path, table) == [repr((s, 1)) for s in expected]


def test_functions_that_ignore_masks_refuse_a_missing_number(write):
    path, table = write("n\n4\nNA\n6\n"), CsvInputFormat(columns={"n": int})
    for function in (np.median, np.bincount, lambda n: np.concatenate([n, n]), lambda n: np.where(n > 5, 5, n)):
        with pytest.raises(TaskError, match="would take a missing value for a number"):
            mapped(Batches(lambda b, f=function: [(0, f(b["n"]))]), path, table)
    aware = (np.ma.median, np.mean, np.min, lambda n: np.count_nonzero(n[::2]), lambda n: np.ma.dot(n, n))
    assert mapped(Batches(lambda b: [(0, tuple(f(b["n"]) for f in aware))]), path, table) == [
        "(0, (5.0, 5.0, 4, 2, 52))"
    ]
    as_floats = CsvInputFormat(columns={"n": float})
    assert mapped(Batches(lambda b: [(0, np.asarray(b["n"]))]), path, as_floats) == ["(0, 4.0)", "(0, nan)", "(0, 6.0)"]


class Nullable:
    """It converts as a Polars column of integers does."""

    def to_list(self):
        return [2**60 + 1, None]

    def __array__(self, dtype=None, copy=None):
        return np.array(self.to_list(), float)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([2**64 - 1, 1], np.uint64), [2**64 - 1, 1]),
        (np.array([1, 2, 3], ">i2")[::-2], [3, 1]),
        (np.array([0.1], np.float32), [float(np.float32(0.1))]),
        (np.array(["", "aé€\U0001f600", "Ā"]), ["", "aé€\U0001f600", "Ā"]),
        (np.ma.array([b"a\0b", b"c"], mask=[0, 1]), [b"a\0b", None]),
        (np.array(["a"], "T"), ["a"]),
        (np.array(["2024-02-03"], "M8[D]"), [date(2024, 2, 3)]),
        (np.array(["2024-02-03"], "M8[ns]"), [datetime(2024, 2, 3)]),
        (np.array([]), []),
        (np.int8(3), [3]),
        (np.ma.masked, [None]),
        (["a", np.ma.masked], ["a", None]),
        ({"a": 1, "b": 2}.values(), [1, 2]),
        (deque([1, 2]), [1, 2]),
        (b"ab", [b"ab"]),
        (Nullable(), [2**60 + 1, None]),
    ],
)
def test_dtypes(write, array, expected):
    assert mapped(Batches(lambda b: [(array, array)]), write("x")) == [repr((item, item)) for item in expected]


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ((np.arange(2), (1, np.arange(3))), "unequal length: 2 and 3"),
        ((1, np.array([1j])), "dtype complex128"),
        ((1, np.zeros((2, 2))), r"shape \(2, 2\)"),
        ((1, 2, 3), "not a pair"),
    ],
)
def test_wrong_yields(write, pair, message):
    with pytest.raises(TaskError, match=message):
        mapped(Batches(lambda b: [pair]), write("x"))


def same(key, value):
    yield key, value


@pytest.mark.parametrize("format", [None, CsvInputFormat(), CsvInputFormat(columns={0: str})])
@pytest.mark.parametrize("before", [(), (same,)])
def test_a_failure_names_the_batchs_first_line(write, format, before):
    path = write("1\n2\n3\n4\n0\n")
    mapper = Batches(lambda b: [(1, [1 / int(record[0]) for record in b])], 3)
    with pytest.raises(TaskError, match="batch of 2 records") as caught:
        mapped(chain(*before, mapper), path, format)
    assert (caught.value.path, caught.value.line) == (str(path), 4)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_lines_paragraphs_and_chains(write):
    path = write("a b\nc\n\né a\n")
    lengths = Batches(lambda b: [(b, np.array([len(text) for text in b]))], 3)
    assert mapped(lengths, path) == mapped(lambda _, line: [(line, len(line))], path)
    assert mapped(lengths, path, ParagraphInputFormat()) == ["('a b c', 5)", "('é a', 3)"]
    upper = Batches(lambda b: [(b.keys, [text.upper() for text in b])], 2)
    doubled = Batches(lambda b: [(b.keys, 2 * np.array(b))])
    job = Job(chain(same, upper, Words(), doubled, same), Sum())
    assert list(job.run(path)) == [("A", 4), ("B", 2), ("C", 2), ("É", 2)]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, -(2**63), 2**40], "int64"),
        ([0.5, -0.0], "float64"),
        ([1, 0.5], "float64"),
        ([True, False], "bool"),
        ([2**53 + 1, 0.5], "object"),
        ([1, 2**63], "object"),
        ([1, None], "int64"),
        ([[1, 2], [3, 4]], "int64"),
    ],
)
def test_values_to_numpy(values, dtype):
    def reducer(key, values):
        array = values.to_numpy()
        with pytest.raises(RuntimeError, match="only once"):
            values.to_numpy()
        yield str(array.dtype), array.tolist()

    records = [(0, tuple(value) if isinstance(value, list) else value) for value in values]
    assert list(Job(None, reducer, input_format=ListFormat(records, 1)).run("x", workers=0)) == [(dtype, values)]


def test_a_missing_integer_is_never_zero_in_to_numpy():
    def reducer(key, values):
        column = values.to_numpy()
        yield str(np.asarray(column).tolist()), (int(column.min()), float(column.mean()))

    records = ListFormat([(0, 4), (0, None), (0, 2)], 1)
    assert list(Job(None, reducer, input_format=records).run("x", workers=0)) == [("[4.0, nan, 2.0]", (2, 3.0))]
    _, values = Job(input_format=records).run("x", workers=0).to_numpy()
    assert str(np.array(values).tolist()) == "[4.0, nan, 2.0]"
    with pytest.raises(IndexError):
        np.arange(5)[values]


def test_values_that_are_no_numbers_are_refused():
    job = Job(None, lambda key, values: [(key, values.to_numpy())], input_format=ListFormat([(0, 1), (0, "2")]))
    with pytest.raises(TaskError, match="needs numbers"):
        job.run("x", workers=0)


def test_result_to_numpy():
    records = [(("a\0", 1), (0.5, None)), (("b", 2**70), (2.0, 3))]
    (names, numbers), (floats, ints) = Job(input_format=ListFormat(records)).run("x", workers=0).to_numpy()
    assert [column.tolist() for column in (names, numbers, floats, ints)] == [
        ["a\0", "b"],
        [1, 2**70],
        [0.5, 2],
        [None, 3],
    ]
    assert [column.dtype.kind for column in (names, numbers, floats, ints)] == ["T", "O", "f", "i"]


@pytest.mark.parametrize(
    ("items", "dtypes"),
    [
        ([], "float64"),
        ([0, 200, -(2**63), 2**63 - 1] * 300, "int64"),
        ([0.5, -0.0, 1.0], "float64"),
        ([1, 2**63], "object"),
        ([True, False], "bool"),
        ([0.5, None], "float64"),
        ([(1, (0.5, "a")), (2, (1.5, "b"))], ("int64", ("float64", "StringDType()"))),
        ([(1, (0.5, "a")), (2, (1.5, "b")), (3,)], "object"),
        ([1, (1,)], "object"),
        ([(), ()], "object"),
    ],
)
def test_result_columns_hold_the_pairs(items, dtypes):
    def described(column):
        if not isinstance(column, tuple):
            return str(column.dtype), column.tolist()
        kinds, fields = zip(*map(described, column), strict=True)
        return kinds, list(zip(*fields, strict=True))

    job = Job(input_format=ListFormat([(item, item) for item in items]), map_only=True)
    assert repr([described(column) for column in job.run("x", workers=0).to_numpy()]) == repr([(dtypes, items)] * 2)
