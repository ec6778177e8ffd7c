"""Which reducers are folded or run on all cores unasked, and that nobody can tell."""

import math
import random
import time

import pytest

from engine import Descending, Job, TaskError
from engine.formats import TextOutputFormat
from engine.lib import Sum
from engine.plan.inputs import grouped
from engine.plan.plan import plan_stage
from engine.plan.proofs import prove
from engine.plan.stage import Stage
from tests.jit.comparison import load

PRELUDE = """
import collections, heapq, math, random, re
from engine import Mapper, Reducer
LIMIT, NAMES, NESTED, SEEN, WORD = 5, {"a": "b"}, {"a": []}, set(), re.compile("a")
LAZY = collections.defaultdict(int)
Row = collections.namedtuple("Row", "a b")
calls = 0
def parse(text):
    if text == "-":
        return 0
    return int(text)
def maybe(text):
    if text:
        return int(text)
def add_up(rows):
    total, n = 0, 0
    for row in rows:
        total += row[0]
        n += row[1]
    return total, n
def note():
    global calls
    calls += 1
def remember(key, seen=[]):
    seen.append(key)
class Noisy:
    def __add__(self, other):
        print(other)
"""


def functions(mapper, reducer):
    source = PRELUDE
    for start, body in [("def mapper(_, line):", mapper), ("def reducer(key, values, context):", reducer)]:
        source += "\n    ".join([start, *body.split("\n")]) + "\n"
    names = load(source, f"<{mapper} {reducer}>")
    return names["mapper"], names["reducer"]


def proofs_of(*steps, **options):
    stage, format = Stage(*steps, **options), TextOutputFormat()
    proofs = prove(plan_stage(stage, grouped("input", stage), format, format))
    assert not proofs.faults, proofs
    return proofs


SUM = "yield key, sum(values)"
PAIR = "yield line, (int(line), 1)"


@pytest.mark.parametrize(
    ("mapper", "folds"),
    [
        ("yield line, 1", True),
        ("return [(word, len(word)) for word in line.split()]", True),
        ("yield from ((word, -LIMIT) for word in line.split())", True),
        ("size = line[9:]\nsize = int(size)\nif size:\n    yield line, size // 2", True),
        ("a, b = map(int, line.split())\nyield line, a * b", True),
        ("n = 0\nfor word in line:\n    n += word in NAMES\nyield line, n", True),
        ("yield line, parse(line) if line else 0", True),
        ("yield line, maybe(line)", False),
        ("yield line, 1\nif not line:\n    yield line, 0.5", False),
        ("yield line, int(line) / 2", False),
        ("yield line, 2 ** int(line)", False),
        ("yield line, calls", False),
        ("yield line, line", False),
        ("n = 1\nfor word in line:\n    yield word, n\n    n = n / 2", False),
        ("n = line\ntry:\n    n = int(n)\nexcept ValueError:\n    pass\nyield line, n", False),
        ("n = 1\npairs = ((word, n) for word in line)\nn = 0.5\nreturn pairs", False),
        ("n = 1\ndef halve():\n    nonlocal n\n    n = 0.5\nhalve()\nyield line, n", False),
        ("n = 1\nif (n := 0.5):\n    yield line, n", False),
        ("int = float\nyield line, int(line)", False),
    ],
)
def test_a_sum_folds_only_if_every_value_is_an_integer(mapper, folds):
    assert (proofs_of(*functions(mapper, SUM)).use is not None) == folds


@pytest.mark.parametrize(
    ("mapper", "reducer", "fold"),
    [
        ("yield line, 1", "total = sum(values)\nif total >= 5:\n    yield key, total", "sum"),
        ("yield line, float(line)", "yield key, max(values)", "max"),
        ("yield line, line", "yield key, sum(1 for _ in values)", "count"),
        ("yield line, line", "yield key, len(list(values))", "count"),
        ("yield line, 1", "values = list(values)\nyield key, sum(values) / len(values)", "sum and count"),
        (PAIR, "yield key, add_up(values)", "sum"),
        (PAIR, "yield key, tuple(map(sum, zip(*values)))", "sum"),
        (PAIR, "yield key, [sum(column) for column in zip(*values)]", "sum"),
        (PAIR, "yield key, sum(a for a, b in values)", "sum"),
        (PAIR, SUM, None),
        (PAIR, "yield key, sum(row[2] for row in values)", None),
        (PAIR, "yield key, sum(a for a, b, c in values)", None),
        (PAIR + "\nyield line, (1, 2, 3)", "yield key, add_up(values)", None),
        ("yield line, line", "yield key, sum(1 for a, b in values)", None),
        ("yield line, 1", "yield key, sum(values, 0.1)", None),
        ("yield line, 1", "yield key, max(values, key=abs)", None),
        ("yield line, 1", "next(values)\n" + SUM, None),
        ("yield line, 1", "yield key, sum(v for v in values if v)", None),
        ("yield line, 1", "total = 0.1\nfor v in values:\n    total += v\nyield key, total", None),
        ("yield line, 1", "total = 0\nfor v in values:\n    total += v\nyield v, total", None),
        ("yield line, 1", "kept = list(values)\nyield kept[0], sum(kept)", None),
    ],
)
def test_which_uses_of_the_values_fold(mapper, reducer, fold):
    use = proofs_of(*functions(mapper, reducer)).use
    assert (use and str(use)) == fold


def test_values_are_followed_into_a_method():
    source = "class Adding(Reducer):\n def add(s, v): return sum(v)\n def reduce(s, k, v, c): yield k, s.add(v)\n"
    proofs = proofs_of(functions("yield line, 1", SUM)[0], load(PRELUDE + source, "<adding>")["Adding"]())
    assert (str(proofs.use), proofs.why_not_parallel) == ("sum", "")


def test_a_global_that_setup_assigns_in_another_module_has_no_known_type():
    weigh = load("SCALE = 1\ndef weigh(line): return len(line) * SCALE\n", "<weights>")["weigh"]
    source = "class Weighing(Mapper):\n def map(self, k, v, c): yield v, weigh(v)\n def setup(self, c): {}\n"
    for setup, folds in [("pass", True), ("weights.SCALE = 0.1", False)]:
        mapper = load(PRELUDE + source.format(setup), f"<{setup}>", {"weigh": weigh})["Weighing"]()
        assert (proofs_of(mapper, functions("yield line, 1", SUM)[1]).use is not None) == folds


def test_hooks_combiners_and_sorted_values_count_against_a_fold():
    mapper, reducer = functions("yield line, 1", SUM)
    _, doubling = functions("yield line, 1", "yield key, 2 * sum(values)")
    source = "class Late(Mapper):\n def map(self, k, v, c): yield v, 1\n def cleanup(self, c): yield 'a', 0.5\n"
    assert proofs_of(mapper, reducer, reducer).use
    assert not proofs_of(mapper, reducer, doubling).use
    assert not proofs_of(mapper, reducer, Sum()).use
    assert not proofs_of(mapper, reducer, sort_values=abs).use
    assert not proofs_of(load(PRELUDE + source, "<late>")["Late"](), reducer).use


@pytest.mark.parametrize(
    ("reducer", "is_parallel"),
    [
        ("yield NAMES.get(key), [v for v in values if v > LIMIT and WORD.match(key)]", True),
        ("seen = collections.Counter(values)\nseen[0] += 1\nyield key, heapq.nlargest(2, seen)", True),
        ("context.increment('a', 'b')\nyield key, Row(*add_up(values))", True),
        ("if key in SEEN:\n    raise ValueError(key)", True),
        ("SEEN.add(key)", False),
        ("seen = SEEN\nseen.add(key)", False),
        ("NAMES[key] = 1", False),
        ("NESTED['a'].append(key)", False),
        ("yield key, LAZY[key]", False),
        ("heapq.heappush(SEEN, key)", False),
        ("note()", False),
        ("remember(key)", False),
        ("parse.last = key", False),
        ("yield key, random.random()", False),
        ("if not key:\n    print(key)", False),
        ("context.write('a', key, 1)", False),
        ("import os", False),
    ],
)
def test_only_a_reducer_with_no_state_and_no_effect_is_parallel(reducer, is_parallel):
    assert (not proofs_of(*functions("yield line, 1", reducer)).why_not_parallel) == is_parallel


def test_values_with_methods_of_their_own_keep_a_reducer_on_one_core():
    assert "Noisy" in proofs_of(*functions("yield line, Noisy()", SUM)).why_not_parallel


@pytest.fixture
def explained(capsys):
    def text_of(job):
        job.explain(jit=True)
        return capsys.readouterr().out

    return text_of


def by_field(_, line):
    key, number = line.split()
    yield key, int(number)


def by_float(_, line):
    key, number = line.split()
    yield key, float(number) if "." in number or "n" in number else int(number)


def large_totals(key, values, context):
    total = sum(values)
    context.increment("keys", "seen")
    if total >= 5:
        yield key, total


def mean(key, values):
    values = list(values)
    yield key, sum(values) / len(values)


def least(key, values):
    yield key, min(values)


def greatest(key, values):
    yield key, max(values)


def count(key, values):
    yield key, sum(1 for _ in values)


def sums_and_count(key, values):
    total = n = 0
    for number, _ in values:
        total += number
        n += 1
    yield key, (total, n)


def twice(_, line):
    key, number = line.split()
    yield key, (int(number), 2)


WHOLE = ["0", "1", "-3", "700", str(2**63 - 1), str(-(2**80))]
MIXED = ["0", "0.0", "-0.0", "1", "1.0", "nan", "1.e16", "0.1"]


@pytest.mark.parametrize(
    ("mapper", "reducer", "numbers", "folds"),
    [
        (by_field, large_totals, WHOLE, True),
        (by_field, mean, WHOLE, True),
        (by_field, greatest, WHOLE, True),
        (by_float, least, MIXED, True),
        (by_float, greatest, MIXED, True),
        (by_float, count, MIXED, True),
        (twice, sums_and_count, WHOLE, True),
        (by_float, large_totals, ["1", "1", "1.e16", "0.1"], False),
    ],
)
def test_a_fold_gives_the_interpreters_answer(tmp_path, explained, mapper, reducer, numbers, folds):
    chance, source = random.Random(1), tmp_path / "numbers.txt"
    keys = [*range(300), *[0] * 200]
    source.write_text("".join(f"{chance.choice(keys)} {chance.choice(numbers)}\n" for _ in range(6000)))
    job = Job(mapper, reducer)
    expected, found = (job.run(source, jit=jit, workers=2 * jit, split_size=8000) for jit in (False, True))
    assert repr(list(found)) == repr(list(expected))
    before, after = expected.counters.pop("task"), found.counters.pop("task")
    assert found.counters == expected.counters
    assert after["JIT_REDUCE_GROUPS"] == after["REDUCE_INPUT_GROUPS"] == before["REDUCE_INPUT_GROUPS"]
    assert after["REDUCE_INPUT_RECORDS"] == before["REDUCE_INPUT_RECORDS"]
    assert ("not folded" not in explained(job)) == folds
    assert not folds or after["REDUCE_SHUFFLE_BYTES"] < before["REDUCE_SHUFFLE_BYTES"]


def numbered(_, line):
    yield int(line), line * 10


def failing_twice(key, values):
    if key == 5:
        sum(math.isqrt(n) for n in range(2_000_000))
    yield key, 1 // (key % 6000 != 5)


def test_a_parallel_reduce_reports_the_first_failure(tmp_path, explained):
    source = tmp_path / "numbers.txt"
    source.write_text("".join(f"{n}\n" for n in range(30_000)))
    assert "keeps nothing between keys" in explained(Job(numbered, failing_twice))
    with pytest.raises(TaskError, match="on the key 5:"):
        Job(numbered, failing_twice).run(source, jit=True, workers=2)


def as_list(key, values):
    yield key, list(values)


def top_two(key, values):
    for value in sorted(values)[-2:]:
        yield key, value


@pytest.mark.parametrize(
    "options",
    [
        {"sort_key": lambda key: (-len(key), key.lower())},
        {"sort_key": lambda key: (Descending(key[-1]), Descending((1.0, key)))},
        {"sort_values": Descending},
        {"sort_key": lambda key: 1 // (key != "k7")},
        {"sort_key": lambda key: {key: 1}},
        {"sort_values": lambda value: (value % 3, -value * 2**58)},
        {"sort_values": lambda value: 1 // (value != 77)},
        {"partitions": 3, "partitioner": lambda key, count: int(key[1:]) % count},
        {"partitions": 3, "partitioner": lambda key, count: len(key)},
        {"partitions": 3, "partitioner": lambda key, count: 1.0 if key else 0},
        {"combiner": top_two},
    ],
)
def test_compiled_key_functions_and_combiners(tmp_path, explained, options):
    source = tmp_path / "numbers.txt"
    source.write_text("".join(f"k{n % 13} {n}\n" for n in range(200)))
    job, outcomes = Job(by_field, as_list, **options), []
    for jit in (False, True):
        try:
            outcomes.append(list(job.run(source, jit=jit, workers=0)))
        except TaskError as error:
            outcomes.append((str(error).replace(str(source), ""), error.details))
    assert outcomes[0] == outcomes[1]
    assert explained(job).count(" compiles ") == 3


def test_explain_says_why_a_reducer_is_slow(explained):
    def stamped(key, values):
        yield key, (time.time(), list(values))

    text = explained(Job(by_field, stamped))
    line = f"test_proofs.py:{stamped.__code__.co_firstlineno + 1}"
    for start in ["left to the interpreter: a call of `time`", "not folded: `values`", "not on all cores: `time.time`"]:
        assert any(start in each and each.endswith(line) for each in text.splitlines()), text
