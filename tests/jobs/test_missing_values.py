"""None under the folds, and gaps and large integers in a batch's columns."""

import pickle
import random
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from engine import BatchMapper, Job, TaskError
from engine.formats import CsvInputFormat
from engine.lib import Count, Fields, Max, Mean, Min, Sum
from engine.testing import run_job, run_reducer

Sale = namedtuple("Sale", "items cents")
Day = namedtuple("Day", "sale visits")


class Priced(Sale):
    """Its objects have a `__dict__`, so they are pickled."""


def folded(reducer, values):
    [(_, result)] = run_reducer(reducer, {"k": values}).pairs
    return result


def mean(numbers):
    return sum(numbers) / len(numbers)


def of_present(figure, values):
    present = [value for value in values if value is not None]
    return figure(present) if present else None


@pytest.mark.parametrize(("reducer", "figure"), [(Sum(), sum), (Mean(), mean), (Min(), min), (Max(), max)])
@pytest.mark.parametrize("kind", [int, float, Decimal])
def test_folds_pass_over_none_however_the_work_is_cut(write, reducer, figure, kind):
    chance = random.Random(5)
    rows = [(key := chance.randrange(40), None if chance.random() < key / 30 else key - n % 9) for n in range(3000)]
    path = write("key,n\n" + "".join(f"{key},{'' if n is None else n}\n" for key, n in rows))
    table = CsvInputFormat(columns={"key": int, "n": int})

    def converted(offset, row):
        yield row[0], None if row[1] is None else kind(row[1])

    job = Job(Fields("key", "n") if kind is int else converted, reducer, input_format=table)
    expected = [
        (key, of_present(figure, [n and kind(n) if n != 0 else kind(0) for k, n in rows if k == key]))
        for key in range(40)
    ]
    for workers in (0, 2) if kind is int else (0,):
        assert list(job.run(path, workers=workers, split_size=999)) == expected


@pytest.mark.parametrize("make", [lambda *fields: fields, Sale, Priced])
def test_fields_that_are_none_are_passed_over_in_partial_sums(write, make):
    def sale(offset, line):
        n = int(line)
        yield n % 2, None if n % 7 == 0 else make(n if n % 3 else None, 0.5 if n % 2 else None)

    path = write("".join(f"{n}\n" for n in range(600)))
    items = [[n for n in range(key, 600, 2) if n % 7 and n % 3] for key in (0, 1)]
    means = list(Job(sale, Mean()).run(path, workers=0, split_size=300))
    assert means == [(0, (mean(items[0]), None)), (1, (mean(items[1]), 0.5))]
    assert type(means[0][1]) is type(make(1, 2))


@pytest.mark.parametrize("make", [lambda *fields: fields, Sale])
def test_a_field_that_is_none_never_wins(make):
    values = [make(None, 9), make(2, None), make(2, 1), make(2.5, None), make(2.5, 0), make(None, None)]
    for ordered in (values, values[::-1]):
        assert (folded(Min(), ordered), folded(Max(), ordered)) == ((2, 1), (2.5, 0))


def test_other_marks_of_a_missing_value():
    assert folded(Mean(), [np.ma.masked, 3, np.ma.masked, 5]) == 4
    assert folded(Max(), [np.ma.masked, 3]) == 3
    assert folded(Count(), [None, 3]) == 2


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([Sale(1, 2.5), Sale(3, 0.25)], Sale(4, 2.75)),
        ([None, Sale(np.int64(1), Fraction(1, 2)), (1, 1)], Sale(2, Fraction(3, 2))),
        ([(1, 1), Sale(1, 1)], (2, 2)),
        ([Day(Sale(1, 2**70), 1)] * 2, Day(Sale(2, 2**71), 2)),
        ([Priced(1, 2)] * 2, Priced(2, 4)),
    ],
)
def test_a_sum_has_the_class_of_its_first_tuple(values, expected):
    assert repr(folded(Sum(), values)) == repr(expected)
    stored = Job(map_only=True).then(Job(reducer=Sum()))
    assert repr(run_job(stored, [("k", value) for value in values]).pairs) == repr([("k", expected)])


@pytest.mark.parametrize("kind", ["datetime64[ns]", "timedelta64[ns]"])
def test_times_in_nanoseconds_have_extremes(kind):
    times = list(np.array([2000, 2001, 999, 1000, -1, 0], kind))
    assert (folded(Min(), times), folded(Max(), times)) == (times[4], times[1])


class Computing(BatchMapper):
    def __init__(self, compute):
        self.compute = compute

    def map_batch(self, batch, context):
        yield 0, self.compute(batch["a"], batch["b"])


@pytest.fixture
def computed(write):
    def computed(compute, rows="8,1\nNA,2\n4,3\n"):
        job = Job(Computing(compute), map_only=True, input_format=CsvInputFormat(columns={"a": int, "b": int}))
        return [value for _, value in job.run(write("a,b\n" + rows))]

    return computed


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda a, b: a, [8, None, 4]),
        (lambda a, b: b + a * 2, [17, None, 11]),
        (lambda a, b: -a % 5, [2, None, 1]),
        (lambda a, b: np.maximum(a, b), [8, None, 4]),
        (lambda a, b: a[b > 1], [None, 4]),
        (lambda a, b: a.filled(-1), [8, -1, 4]),
        (lambda a, b: np.sort(a), [4, 8, None]),
        (lambda a, b: np.ma.sort(a), [4, 8, None]),
        (lambda a, b: np.ma.abs(np.ma.masked_where(b > 2, a)), [8, None, None]),
        (lambda a, b: np.ma.where(b > 2, 0, a), [8, None, 0]),
        (lambda a, b: np.ma.concatenate([a, b[:1]]), [8, None, 4, 1]),
        (lambda a, b: pickle.loads(pickle.dumps(a)), [8, None, 4]),
        (
            lambda a, b: (a.min(), np.max(a), a.sum(), a.mean(), np.ma.ptp(a), a.count(), len(a)),
            [(4, 8, 12, 6.0, 4, 2, 3)],
        ),
        (lambda a, b: np.array(a), [8.0, np.nan, 4.0]),
        (lambda a, b: np.asarray(b - a), [-7.0, np.nan, -1.0]),
        (lambda a, b: np.asarray(a / 2), [4.0, np.nan, 2.0]),
        (lambda a, b: np.asarray(a.astype(float)), [8.0, np.nan, 4.0]),
        (lambda a, b: np.array(a * 2**55), [2**58, None, 2**57]),
        (lambda a, b: b[np.less(a, 5)], [3]),
        (lambda a, b: b[np.equal(a, 0) | (a == 0)], []),
        (lambda a, b: b[b > a], []),
    ],
)
def test_a_missing_integer_stays_missing(computed, compute, expected):
    assert repr(computed(compute)) == repr(expected)


@pytest.mark.parametrize(
    "compute",
    [
        lambda a, b: np.ptp(a),
        lambda a, b: np.minimum.reduceat(a, [0]),
        lambda a, b: np.minimum.accumulate(a + 1),
        lambda a, b: np.add.at(np.zeros(9), a, 1),
        lambda a, b: np.add(b, a, out=np.zeros(3, int)),
        lambda a, b: np.array(a, int),
        lambda a, b: np.take(np.arange(9), a),
        lambda a, b: np.average(a, weights=b),
        lambda a, b: a @ b,
    ],
)
def test_what_cannot_heed_a_gap_refuses_it(computed, compute):
    with pytest.raises(TaskError, match="would take a missing value for a number"):
        computed(compute)


@pytest.mark.parametrize("compute", [lambda a, b: np.arange(9)[a // 2], lambda a, b: b[a // 4]])
def test_a_missing_integer_is_no_index(computed, compute):
    with pytest.raises(TaskError, match="IndexError"):
        computed(compute)


@pytest.mark.parametrize("gap", ["", "NA,1\n"])
@pytest.mark.parametrize(
    "total",
    [
        lambda a, b: a.sum(),
        lambda a, b: np.sum(a * b),
        lambda a, b: a.filled(0).sum(),
        lambda a, b: np.cumsum(a)[2],
        lambda a, b: np.add.reduceat(a.compressed(), [0]),
        lambda a, b: np.add.reduce(a[:3]),
        lambda a, b: int(a.mean()) * 3,
    ],
)
def test_a_sum_of_a_column_is_exact(computed, total, gap):
    assert computed(total, f"{2**62},1\n" * 3 + gap) == [3 * 2**62]
