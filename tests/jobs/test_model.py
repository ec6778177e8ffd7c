"""Random jobs against the model: a dict and sorted()."""

import math
import random
from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise

import pytest

from engine import Descending, Job
from engine._core.base.meter import Meter
from engine._core.codec.keys import key_bytes
from engine._core.shuffle.collector import Collector
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.merge import Merger
from engine._core.shuffle.order import Order
from engine._core.shuffle.run_index import RunIndex
from engine._core.shuffle.runs import SegmentWriter
from engine._core.shuffle.sort_buffer import SortBuffer, SortedSegments
from engine._core.sinks.sink import CallingSink
from engine.lib import Count, Max, Mean, Min, SortByValue, Sum, Top, ValueAsKey, Words
from tests.support import ListFormat, grouped, listed, random_key, random_value, rank, words


def random_pairs(rng, count=1500, value=random_value):
    keys = [random_key(rng) for _ in range(rng.choice([3, 100, 2000]))]
    return [(rng.choice(keys), value(rng)) for _ in range(count)]


def random_options(rng):
    return {"workers": rng.choice([0, 0, 0, 1, 3]), "memory": rng.choice([1, 4096, "50KB", "64MB"])}


def run(rng, pairs, reducer=None, **description):
    job = Job(None, reducer, input_format=ListFormat(pairs, rng.choice([40, 700, 5000])), **description)
    with job.run("pairs", **random_options(rng)) as result:
        return list(result)


def same(found, expected):
    """Equal, with the same types and spellings."""
    assert list(map(repr, found)) == list(map(repr, expected))


@pytest.mark.parametrize("seed", range(25))
def test_keys_group_and_sort_and_values_keep_their_order(seed):
    rng = random.Random(seed)
    pairs = random_pairs(rng)
    same(run(rng, pairs, listed, parallel_reduce=seed % 2 == 0), grouped(pairs))


@pytest.mark.parametrize("seed", range(10))
def test_the_identity_reducer_gives_every_pair(seed):
    rng = random.Random(seed)
    pairs = random_pairs(rng)
    same(run(rng, pairs), [(key, value) for key, values in grouped(pairs) for value in values])


@pytest.mark.parametrize("seed", range(10))
def test_each_key_is_in_one_sorted_partition(seed):
    def tagged(key, values, context):
        yield key, (context.partition, list(values))

    rng = random.Random(seed)
    pairs = random_pairs(rng)
    found = run(rng, pairs, tagged, partitions=rng.choice([2, 7, 300]), parallel_reduce=seed % 2 == 0)
    places = [(partition, rank(key)) for key, (partition, _) in found]
    assert places == sorted(places)
    same(sorted(((key, values) for key, (_, values) in found), key=lambda pair: rank(pair[0])), grouped(pairs))


@pytest.mark.parametrize("seed", range(16))
def test_sorted_values_and_sort_keys(seed):
    rng = random.Random(seed)
    pairs = random_pairs(rng, value=random_key)
    sort_values = [True, Descending, lambda value: isinstance(value, str)][seed % 3]
    sort_key = [None, Descending, lambda key: isinstance(key, tuple), None][seed % 4]
    by_value = rank if sort_values is True else lambda value: rank(sort_values(value))
    expected = [(key, sorted(values, key=by_value)) for key, values in grouped(pairs)]
    if sort_key:
        expected.sort(key=lambda pair: rank(sort_key(pair[0])))
    same(run(rng, pairs, listed, sort_values=sort_values, sort_key=sort_key, parallel_reduce=True), expected)


def exact_sum(values):
    if isinstance(values[0], tuple):
        return tuple(exact_sum(list(field)) for field in zip(*values, strict=True))
    if any(isinstance(value, float) for value in values):
        return float(sum(map(Fraction, values)))
    with localcontext(prec=1000):
        return sum(values)


SUMMANDS = {
    "small": lambda rng: rng.randint(-5, 500),
    "edge": lambda rng: rng.choice([2**63 - 1, -(2**63), 2**62, 1, True, 10**30]),
    "float": lambda rng: rng.choice([0.1, -0.1, 0.0, 5e-324, rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300)]),
    "mixed": lambda rng: rng.choice([1, 2**62, 0.0, 0.25, 1e17, -1e17, 10**25]),
    "decimal": lambda rng: rng.choice([Decimal("0.10"), Decimal("1e40"), Decimal("-3.333"), 7]),
    "counts": lambda rng: (1, rng.random() < 0.5, rng.choice([-300, 2**62, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 0.5])),
    "tuple": lambda rng: (1, rng.random(), (rng.choice([2**63 - 1, 3]), Decimal("1.5"))),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SUMMANDS)
def test_sums_are_exact(kind, seed):
    rng = random.Random(f"{kind}{seed}")
    pairs = random_pairs(rng, value=SUMMANDS[kind])
    expected = [(key, exact_sum(values)) for key, values in grouped(pairs)]
    same(run(rng, pairs, Sum()), expected)
    same(run(rng, pairs, listed, combiner=Sum()), [(key, [total]) for key, total in expected])


def test_float_sums_are_those_of_fsum():
    rng = random.Random(1)
    pairs = [(n % 500, rng.gauss(0, 1) * 2.0 ** rng.randint(-1074, 1000 if n % 2 else -1000)) for n in range(5000)]
    pairs += [("inf", math.inf), ("inf", 1), ("back", 1e308), ("back", 1e308), ("back", -1e308)]
    expected = {key: 1e308 if key == "back" else math.fsum(values) for key, values in grouped(pairs)}
    assert dict(run(rng, pairs, Sum())) == expected


@pytest.mark.parametrize("seed", range(6))
def test_floats_that_the_table_folds_by_itself(seed):
    rng = random.Random(seed)
    kinds = [[0.1, 386.82, -7.77], [1e16, 1.0, 1e-16, -1e16], [0.0, -0.0], [2.5, 2, 2.0, 1e300, 1e-300]]
    pairs = [(key, rng.choice(kinds[key % 4])) for key in [0, *rng.choices(range(40), k=3000)]]
    for reducer, model in [(Sum(), math.fsum), (Min(), min), (Max(), max)]:
        found, expected = run(rng, pairs, reducer), [(key, model(values)) for key, values in grouped(pairs)]
        assert found == expected
        if model is not math.fsum:
            same(found, expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SUMMANDS)
def test_count_min_and_max(kind, seed):
    rng = random.Random(f"{kind}{seed}")
    pairs = random_pairs(rng, 600, SUMMANDS[kind])
    for reducer, model in [(Count(), len), (Min(), min), (Max(), max)]:
        same(run(rng, pairs, reducer), [(key, model(values)) for key, values in grouped(pairs)])


@pytest.mark.parametrize("kind", ["small", "edge", "float"])
def test_means(kind):
    rng = random.Random(kind)
    pairs = random_pairs(rng, value=SUMMANDS[kind])
    same(run(rng, pairs, Mean()), [(key, exact_sum(values) / len(values)) for key, values in grouped(pairs)])


def test_a_mean_is_finite_though_its_sum_is_not():
    pairs = [("large", 1e308), ("large", 1e308), ("endless", math.inf), ("endless", 1.0)]
    assert run(random.Random(0), pairs, Mean()) == [("endless", math.inf), ("large", 1e308)]


@pytest.mark.parametrize("values", [[math.nan, 1, 0.5], [1, math.nan, 0.5], [Decimal(1), 0.5, Decimal("NaN")]])
def test_nan_is_after_the_other_numbers_in_min_and_max(values):
    pairs = [("k", value) for value in values]
    assert run(random.Random(0), pairs, Min()) == [("k", 0.5)]
    assert math.isnan(run(random.Random(0), pairs, Max())[0][1])


@pytest.mark.parametrize("seed", range(8))
def test_a_combiner_sees_consecutive_values(seed):
    def joined(key, values):
        yield key, "".join(values)

    rng = random.Random(seed)
    pairs = random_pairs(rng, value=lambda rng: rng.choice("abc"))
    same(run(rng, pairs, joined, combiner=joined), [(key, "".join(values)) for key, values in grouped(pairs)])


@pytest.mark.parametrize("seed", range(8))
def test_sorting_by_value(seed):
    rng = random.Random(seed)
    pairs = random_pairs(rng, value=random_key)
    source = Job(input_format=ListFormat(pairs, 400), map_only=True)
    rising = sorted(pairs, key=lambda pair: (rank(pair[1]), rank(pair[0])))
    falling = sorted(pairs, key=lambda pair: (Descending(rank(pair[1])), rank(pair[0])))
    n = rng.choice([0, 1, 30, 5000])
    for stage, expected in [(SortByValue(), rising), (SortByValue(descending=True), falling), (Top(n), falling[:n])]:
        same(source.then(stage).run("pairs", **random_options(rng)), expected)


@pytest.mark.parametrize("mapper", [words, Words()])
@pytest.mark.parametrize(("memory", "passes"), [(4096, True), ("256MB", False)])
def test_counts_do_not_depend_on_memory(write, mapper, memory, passes):
    rng = random.Random(7)
    text = "\n".join(" ".join(f"w{rng.randrange(5000)}" for _ in range(5)) for _ in range(3000))
    result = Job(mapper, Sum()).run(write(text), memory=memory, workers=2, split_size=9000)
    assert list(result) == sorted(Counter(text.split()).items())
    task = result.counters["task"]
    assert (task["MERGE_PASSES"] > 2) == passes
    assert (task["MAP_INPUT_RECORDS"], task["MAP_OUTPUT_RECORDS"], task["REDUCE_INPUT_RECORDS"]) == (3000, 15000, 15000)
    assert task["REDUCE_INPUT_GROUPS"] == task["REDUCE_OUTPUT_RECORDS"] == len(set(text.split()))


@pytest.mark.parametrize("memory", ["2MB", "1GB"])
@pytest.mark.parametrize("shape", ["distinct", "repeating", "prefixed", "nested", "equal", "long"])
def test_sorting_many_lines(write, shape, memory):
    rng = random.Random(shape)
    line = {
        "distinct": lambda n: rng.randbytes(6).hex(),
        "repeating": lambda n: str(int(rng.paretovariate(0.3))) if n % 70_000 > 40_000 else str(n),
        "prefixed": lambda n: f"https://example.org/{'deep/' * rng.randrange(9)}{rng.randrange(9000)}",
        "nested": lambda n: "a" * rng.randrange(100) + "\0" * rng.randrange(3),
        "equal": lambda n: "same",
        "long": lambda n: "x" * 700_000 + str(n) if n % 30_000 == 0 else str(-n),
    }[shape]
    lines = [line(n) for n in range(150_000)]
    result = Job(ValueAsKey()).run(write("\n".join(lines)), memory=memory, workers=3)
    assert [key for key, _ in result] == sorted(lines)


def edge_keys(rng):
    """Keys that end or first differ around the merge's chunks, and around the most that it keeps of a key."""
    stem = bytes(rng.choices(rng.choice([b"\0", b"\xff", b"\0\1a\xff"]), k=1100))
    edges = rng.sample([0, 4, 9, 14, 125, 244, 249, 254, 505, 1022], rng.randint(1, 4))
    sizes = [max(0, rng.choice(edges) + rng.randint(-3, 2)) for _ in range(rng.choice([3, 30, 300]))]
    return [stem[:size] + bytes(rng.choices(b"\0\1\xff", k=rng.choice([0, 0, 1, 2, 7]))) for size in sizes]


def run_file(path, pairs):
    meter = Meter()
    collector = Collector(meter, 1 << 20, None, SortBuffer(meter, 1 << 20, Order(), None))
    for pair in pairs:
        collector.put(*pair)
    with path.open("wb") as file:
        writer = SegmentWriter(meter, file.write)
        writer.write_run(SortedSegments(meter, collector.finish()), 0)
    return RunIndex(bytes(path) if len(pairs) % 2 else memoryview(path.read_bytes() + bytes(64))[:-64], writer.size)


@pytest.mark.parametrize("seed", range(40))
def test_a_merge_is_a_stable_sort(seed, tmp_path):
    rng = random.Random(seed)
    keys = edge_keys(rng)
    runs = [
        [(rng.choice(keys), (run, at)) for at in range(rng.choice([0, 1, 60, 61]))]
        for run in range(rng.choice([1, 2, 3, 8, 37]))
    ]
    indexes = [run_file(tmp_path / str(number), pairs) for number, pairs in enumerate(runs)]
    found, meter = [], Meter()
    sink = CallingSink(meter, lambda *pair: found.append(pair))
    bounds = sorted(key_bytes(key)[: rng.choice([3, 200, 1024])] for key in rng.choices(keys, k=3))
    for low, high in pairwise([b"", *bounds, b"\xff"]):
        slices = [(index.source, index.find(low), index.find(high), low) for index in indexes]
        Groups(Merger(meter, slices, rng.choice([1, 50, 300, 65536])), Order()).feed(sink)
    sink.close()
    assert found == sorted(pair for pairs in runs for pair in pairs)


@pytest.mark.parametrize("seed", range(6))
def test_keys_with_long_common_prefixes(seed):
    rng = random.Random(seed)
    keys = edge_keys(rng)
    pairs = [(rng.choice(keys), at) for at in range(1500)]
    same(run(rng, pairs, listed), grouped(pairs))


@pytest.mark.parametrize("memory", ["8MB", "1GB"])
def test_records_of_many_megabytes(memory):
    pairs = [(("k" * 9_000_000, 1.0) if n % 2 else n, bytes([n]) * 7_000_000) for n in range(5)]
    result = Job(None, listed, input_format=ListFormat(pairs), partitions=2).run("pairs", memory=memory, workers=0)
    assert sorted(result, key=lambda pair: rank(pair[0])) == grouped(pairs)


def test_repeats_of_a_small_value_come_back_one_by_one():
    pairs = [("ones", 1)] * 70_000 + [("ones", 2), ("ones", 1), ("mixed", 0), ("mixed", None), ("mixed", 0)]
    assert list(Job(None, listed, input_format=ListFormat(pairs, 10**6)).run("pairs", workers=0)) == grouped(pairs)


def test_values_of_a_hot_key_keep_their_order_across_spills(write):
    def mapper(offset, line):
        for n in range(100):
            yield ("hot" if n % 2 else f"{offset}.{n}"), offset * 100 + n

    def check(key, values):
        if key == "hot":
            values = list(values)
            yield len(values), values == sorted(values)

    result = Job(mapper, check).run(write("x\n" * 8000), memory="6MB", workers=2, split_size=500)
    assert list(result) == [(400_000, True)]
    assert result.counters["task"]["SPILLS"] > 4
