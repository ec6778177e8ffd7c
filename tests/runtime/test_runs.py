"""Many runs, in memory and in files, which are freed while they are reduced."""

import gzip
import random
from itertools import groupby

import pytest

from engine import Job
from engine.formats import KeyValueTextInputFormat
from engine.lib import Distinct, Sum, Words


@pytest.fixture(scope="module")
def lines():
    rng = random.Random(3)
    stems = ["", "a/", "https://example.org/some/long/path/" * 2, "é" * 130, "x" * 1020]
    keys = [stem + str(rng.getrandbits(20)) for stem in rng.choices(stems, [9, 9, 30, 3, 1], k=60_000)]
    return [(rng.choice(keys), f"{number:0{rng.choice([1, 90])}}") for number in range(200_000)]


@pytest.mark.parametrize(("memory", "first_buffer"), [("1GB", 8 << 20), ("1GB", 20_000), ("24MB", 100_000)])
@pytest.mark.parametrize("partitions", [1, 3])
def test_pairs_keep_their_order(lines, write, monkeypatch, memory, first_buffer, partitions):
    monkeypatch.setattr("engine.runtime.tasks.spilling._FIRST_BUFFER", first_buffer)
    monkeypatch.setattr("engine.runtime.local.releasing._MIN_IN_FILES", 0)
    monkeypatch.setattr("engine.runtime.local.releasing._FILE_STEP", 1)
    path = write("".join(f"{key}\t{value}\n" for key, value in lines))
    job = Job(input_format=KeyValueTextInputFormat(), partitions=partitions)
    result = job.run(path, memory=memory, workers=2)
    found = list(result)
    assert ("SPILLS" in result.counters["task"]) == (memory == "24MB")
    assert (found if partitions == 1 else sorted(found, key=first)) == sorted(lines, key=first)


def first(pair):
    return pair[0]


def test_ranges_part_no_group_of_sorted_values(lines, write):
    pairs = [(key[:-4], value[-2:]) for key, value in lines[:60_000]]
    path = write("".join(f"{key}\t{value}\n" for key, value in pairs))
    result = Job(None, Distinct(count=True), input_format=KeyValueTextInputFormat()).run(path, memory="2MB", workers=2)
    assert list(result) == [(key, len(set(group))) for key, group in groupby(sorted(pairs), first)]


def test_kept_runs_are_charged_in_whole_pages(write):
    path = write(gzip.compress(b"some words\n" * 10_000), "in.gz")
    result = Job(Words(), Sum()).run(path, split_size=1000, memory="30MB", workers=2)
    assert dict(result) == {"some": 10_000, "words": 10_000}
    tasks = sum(attempt.kind == "map" for attempt in result.stages[0].attempts)
    assert 0 < tasks - result.counters["task"]["SPILLS"] <= 30 // 2
