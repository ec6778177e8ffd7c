"""A reducer's `values` with the standard library and NumPy."""

import heapq
import json
import random
import statistics
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from engine import TaskError
from engine.testing import run_reducer

# There are enough keys for the interpreter to specialize the reducer's calls on the way.
GROUPS = {key: [(7 * key + 5 * n) % 11 + 1 for n in range(1 + key % 5)] for key in range(60)}


def figures(figure, groups=GROUPS):
    return [value for _, value in run_reducer(lambda key, values: [(key, figure(values))], groups).pairs]


def chunks(values):
    return list(iter(lambda: list(islice(values, 2)), []))


def primed_chunks(values):
    found, chunk = [], list(islice(values, 3))
    while chunk:
        found.append(chunk)
        chunk = list(islice(values, 3))
    return found


def pairs_by_zip(values):
    found = []
    while chunk := [value for _, value in zip(range(2), values, strict=False)]:
        found.append(chunk)
    return found


def drained(values):
    found = []
    while rest := tuple(values):
        found.append(rest)
    return found


def total(values):
    return sum(values)


@pytest.mark.parametrize(
    "figure",
    [
        chunks,
        primed_chunks,
        pairs_by_zip,
        drained,
        lambda values: heapq.nlargest(3, values),
        lambda values: heapq.nsmallest(2, values, key=abs),
        lambda values: (list(islice(values, 2)), sum(values)),
        lambda values: (next(values), next(values, None), list(values)),
        statistics.harmonic_mean,
        statistics.median,
        Counter,
        lambda values: 6 in values,
    ],
)
def test_values_act_as_any_iterator(figure):
    assert figures(figure) == [figure(iter(values)) for values in GROUPS.values()]


@pytest.mark.parametrize(
    "figure",
    [
        lambda values: (min(values), max(values, default=0)),
        lambda values: (total(values), total(values)),
        lambda values: (heapq.nlargest(9, values), heapq.nlargest(9, values)),
        lambda values: (list(islice(values, 9)), sum(values), sum(values)),
        lambda values: (sum(values), next(values, None), sum(values)),
        lambda values: (sum(values), list(islice(values, 2))),
        lambda values: [*values, *values],
        lambda values: (1 in values, 2 in values),
        lambda values: (1 in values, sum(values)),
        lambda values: (np.min(values), np.max(values)),
        lambda values: (np.sum(values), sum(values)),
        lambda values: (sum(values), np.sum(values)),
    ],
)
def test_a_second_pass_is_an_error(figure):
    with pytest.raises(TaskError, match=r"on the key 0.*only once.*list\(values\)"):
        figures(figure)


@pytest.mark.parametrize(
    "figure", [np.array, np.unique, np.max, np.argmax, np.median, np.ptp, np.std, np.sqrt, np.sort]
)
def test_numpy_sees_the_values(figure):
    groups = {"floats": [0.5, 2.0], "ints": [3, 300, 3], "mixed": [1, 2.5], "rows": [(1, 2), (3, 4)]}
    expected = [np.asarray(figure(values)).tolist() for values in groups.values()]
    assert [np.asarray(found).tolist() for found in figures(figure, groups)] == expected


def test_numpy_keeps_texts_and_missing_values():
    groups = {1: ["b", "a"], 2: [("a", 1)], 3: [1, None]}
    assert figures(lambda values: np.asarray(values).tolist(), groups) == list(
        map(json.loads, map(json.dumps, groups.values()))
    )


def test_an_array_outlives_the_call():
    kept = []

    class Keeping:
        def __call__(self, key, values):
            kept.append(np.asarray(values))
            yield key, [array.tolist() for array in kept]

    assert run_reducer(Keeping(), {1: [1, 2], 2: [3]}).pairs[-1] == (2, [[1, 2], [3]])


@pytest.mark.parametrize(
    "figure",
    [
        len,
        reversed,
        json.dumps,
        random.choice,
        np.stack,
        lambda v: random.sample(v, 1),
        lambda v: v[0],
        lambda v: v.sort(),
    ],
)
def test_what_needs_a_list_says_so(figure):
    with pytest.raises(TaskError, match=r"write list\(values\)"):
        figures(figure)
