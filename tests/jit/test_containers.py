"""Dicts, sets, Counters, sorting, iterators, heaps and named tuples that a record makes."""

import random

import pytest

from tests.jit.comparison import compare, load
from tests.jit.random_containers import compare_random

PRELUDE = """\
import bisect, heapq, math, operator, typing
from functools import reduce
from collections import Counter, defaultdict, namedtuple
from itertools import *
Row = namedtuple("Row", "word count extra", defaults=[0])
class Sale(typing.NamedTuple):
    item: str
    price: float
    @property
    def doubled(self):
        return 2 * self.price
def mapper(offset, line):
    words = line.split()
    sizes = [len(word) for word in words]
"""
LINES = ["the cat saw the dog", "b a b c a b", "one two three", "é ü é z", "longer-than-eight longer-than-seven x"]
EXPRESSIONS = """
    list(set(words)), list({(w, len(w)) for w in words}), list(set(sizes)), str(set(words))
    list(set(words) & set(words[1:])), list(set(words) - {words[0], words[1]}), sorted(set(words) | {"a"})
    sorted(set(words) ^ set(line)), set(words).isdisjoint(line), set(words).issuperset(words[:1])
    Counter(words), Counter(line).most_common(3), Counter(w[0] for w in words).most_common(), Counter(words)["none"]
    (Counter(words) + Counter(line)).total(), isinstance(Counter(), Counter), isinstance({}, Counter)
    dict.fromkeys(words, 0), {**dict(zip(words, sizes)), "a": 1} | {"b": 2}, dict(enumerate(words), last=1).copy()
    defaultdict(list, a=[1])["b"], defaultdict(lambda: [0] * 2)[line], defaultdict(lambda: defaultdict(int))[1][2]
    ["".join(sorted(w)) for w in words], sorted(words, key=len, reverse=True), sorted(zip(sizes, words))
    list(zip(words, map(str, sizes), count(1))), list(zip(words, (s for s in sizes if s > 1)))
    list(zip(*enumerate(line)))
    list(zip(words, sizes, strict=True)), list(zip(words, line, strict=False)), list(map(max, sizes, sizes[1:]))
    reduce(operator.add, words), reduce(lambda a, b: a / b, (s for s in sizes), 1), reduce(max, [], line)
    list(map(operator.sub, sizes[1:], sizes)), bisect.bisect([1, 3, 5], sizes[0]), bisect.bisect_left(words, "c")
    list(combinations(words, 2)), list(permutations(sizes, 2)), list(combinations_with_replacement(sizes, 2))
    list(product(words, "ab")), list(chain(words, sizes)), list(chain.from_iterable(words)), list(chain(*words))
    list(islice(words, 1, None, 2)), list(islice((w for w in words), 2)), list(pairwise(words)), list(accumulate(sizes))
    [(k, list(g)) for k, g in groupby(sorted(words), key=len)], [k for k, _ in groupby(line)]
    list(zip_longest(words, sizes[1:], fillvalue=0)), list(takewhile(str.isascii, words)), list(repeat(line, 2))
    heapq.nlargest(2, words, key=len), heapq.nsmallest(3, sizes), heapq.heapify(sizes), heapq.heappop(sizes), sizes
    math.sqrt(sizes[0]), math.log(sizes[1], 2), math.ceil(sizes[2] / 2), math.sin(math.radians(offset)), math.isnan(1.0)
    Row(line, 1), Row(*words[:3]).count, Row._make(sizes[:3])._replace(word=1)._asdict(), Sale(line, 1.5).doubled
    max([Row(w, len(w)) for w in words], key=lambda row: row.count).word, sorted(Row(w, 1) for w in words)[0][0]
"""


def compare_body(body, lines):
    source = PRELUDE + "".join(f"    {line}\n" for line in body.splitlines())
    return compare(lambda: [load(source, "<containers>")["mapper"]], list(enumerate(lines)))


@pytest.mark.parametrize("expression", [line.strip() for line in EXPRESSIONS.strip().splitlines()])
def test_usual_records_run_compiled(expression):
    compiled, reasons = compare_body(f"yield 0, ({expression})", LINES)
    assert compiled == len(LINES), reasons


def test_an_iterator_goes_on_where_it_was_left():
    body = "rest = iter(words)\nfirst = next(rest)\nfor word in rest:\n    break\nyield first, list(zip(rest, rest))"
    assert compare_body(body, LINES)[0] == len(LINES)


@pytest.mark.parametrize("expression", ["list(zip(words, 'ab', range(2), strict=True))", "reduce(max, words[1:2])"])
def test_too_few_or_too_many_items_raise_as_in_python(expression):
    body = f"try:\n    yield 0, {expression}\nexcept (TypeError, ValueError):\n    yield 1, line"
    assert compare_body(body, ["a b", "", "a", "a b c"])[0] > 0


def test_sets_of_every_size_iterate_in_pythons_order():
    rng = random.Random(1)
    lines = [" ".join(str(rng.randrange(-50, 5000)) for _ in range(size)) for size in (*range(40), 77, 308)]
    assert compare_body("yield 0, (list(set(words)), list(set(map(int, words))))", lines)[0] == len(lines)


@pytest.mark.parametrize("body", ["for x in {3, 200, 1, 64}: yield x, 1", "s = set(words)\ns.pop()\nyield 0, list(s)"])
def test_a_set_whose_order_is_unknown_goes_to_the_interpreter(body):
    assert compare_body(body, LINES)[0] == 0


@pytest.mark.parametrize(
    "key", ["int(w)", "float(w) / 7", "w", "'a long start ' + w", "(int(w) % 3, w)", "-0.0 * int(w)"]
)
def test_long_sorts_are_stable_both_ways(key):
    rng = random.Random(2)
    lines = [" ".join(str(rng.randrange(-most, most)) for _ in range(600)) for most in (3, 300, 10**15)]
    body = f"yield 0, sorted(range(len(words)), key=lambda i: (lambda w: {key})(words[i]), reverse=offset != 1)"
    assert compare_body(body, lines)[0] == len(lines)


def test_math_raises_as_python_does():
    body = "x = float(line)\nyield 0, (math.exp(x), math.log(x), math.log(2, x), math.pow(x, -2), math.floor(x))"
    assert compare_body(body, ["2", "0.5", "0", "1", "-1", "710", "inf", "nan", "1e-200"])[0] == 2


@pytest.mark.parametrize("first", range(0, 40, 10))
def test_random_programs(first):
    assert sum(compare_random(seed)[0] for seed in range(first, first + 10)) > 100
