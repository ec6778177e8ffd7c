"""A seeded generator of mappers that use containers, both their own and those that outlast a record.

`python -m tests.jit.random_containers FIRST COUNT` tries that many.
"""

import linecache
import random
import re
import sys
from collections import Counter

from tests.jit.comparison import compare, load

PRELUDE = """\
import heapq, itertools, math
from collections import Counter, OrderedDict, defaultdict, namedtuple
Row = namedtuple("Row", "word count extra", defaults=[None])
class Box: total, last = 0, "a"
BOX, TOTAL, LAST = Box(), 0, ""
BOX.total, BOX.last, BOX.counts = 0.5, "", {}
COUNTS, SEEN, ITEMS, HEAP, TALLY = {"a": 1}, {"a", 3}, [3, 1, 2], [], Counter()
GROUPS, SUMS, RECENT = defaultdict(list), defaultdict(lambda: [0, 0.0]), OrderedDict()
NESTED, USERS, ALIASES = defaultdict(Counter), defaultdict(set), {"counts": COUNTS, "items": ITEMS}
def state():
    return ascii([vars(BOX), TOTAL, LAST, COUNTS, SEEN, ITEMS, HEAP, TALLY, GROUPS, {**SUMS}, RECENT, NESTED, USERS])
"""
# {d} is a dict of counts, {c} a Counter, {e} a set, {n} a list of ints, {g} a defaultdict(list), {k} a key, {i} an int,
# {w} an iterable of words and {x} anything.
FORMS = {
    "d": "COUNTS ; COUNTS ; ALIASES['counts'] ; BOX.counts ; RECENT ; counts ; counts ; {c}",
    "c": "TALLY ; tally ; NESTED[{k}]",
    "e": "SEEN ; seen ; seen ; USERS[{k}]",
    "n": "ITEMS ; ALIASES['items'] ; items ; items ; {g}[{k}]",
    "g": "GROUPS ; groups",
    "k": "word ; word ; word ; words[0] ; word[:1] ; len(word) ; (word[:1], 1) ; 'a' ; 1.0 ; offset % 7",
    "i": "1 ; 2 ; -1 ; 0 ; len(word) ; offset % 5 ; {d}.get({k}, 0) ; len({d}) ; len({e}) ; len({n}) ; {c}[{k}]",
    "w": """words ; words ; set(words) ; word ; iter(words) ; (w for w in words if w) ; map(str.lower, words)
        reversed(words) ; itertools.islice({w}, 1, None) ; itertools.islice({w}, 0, 5, 2) ; itertools.chain({w}, {w})
        itertools.takewhile(len, {w}) ; itertools.dropwhile(str.isalpha, {w}) ; itertools.accumulate({w})
        dict.fromkeys({w}) ; Counter({w}) ; sorted({w}) ; set({w}) & set(words[1:]) ; set({w}) - set(words[:1])""",
    "x": """{i} ; {k} in {d} ; {k} in {e} ; {i} in {n} ; list({d}.items()) ; sum({d}.values()) ; list({n}) ; {n}[{i}]
        {d}[{k}] ; {c}.most_common(2) ; {c}.most_common() ; {c}.total() ; list({e}) ; sorted({e}, key=str) ; bool({d})
        not {n} ; {n}[-2:] ; {d} ; str({e}) ; {n} ; {g} ; dict({d}) ; {d}.copy() ; {{**{d}, 'z': 1}}
        len({e} | set({w}))
        len({e} ^ set({w})) ; {e}.isdisjoint({w}) ; {e}.issubset({w}) ; list({e}.intersection({w})) ; TOTAL ; LAST
        BOX.total ; BOX.last ; list({w}) ; list(zip({w}, {w})) ; list(zip({w}, itertools.count({i}), {n})) ; {c} + {c}
        list(itertools.combinations({w}, 2)) ; list(itertools.permutations(words[:3], 2)) ; next(iter({w}), None)
        list(itertools.product({n}[:2], {w})) ; list(itertools.pairwise({w})) ; list(itertools.zip_longest({w}, {n}))
        [(k, list(g)) for k, g in itertools.groupby({w}, key=len)] ; [k for k, _ in itertools.groupby({w})]
        heapq.nlargest({i}, {w}, key=len) ; heapq.nsmallest(2, {n}) ; sorted({d}.items(), reverse=True) ; HEAP[:1]
        list(zip(*{d}.items())) ; Row(word, {i}) ; Row(word, count={i})._replace(extra=1).count ; Row(*words[:3]).word
        math.log({i}) ; math.sqrt({i}) ; math.floor({i} / 3) ; math.pow({i}, 0.5) ; isinstance({d}, Counter)
        max({d}, key={d}.get, default=None) ; sorted({w}, key=lambda w: (len(w), w), reverse=True)""",
    "s": """{d}[{k}] = {i} ; {d}[{k}] = {d}.get({k}, 0) + 1 ; {d}[{k}] += 1 ; {c}[{k}] += {i} ; {d}.pop({k}, None)
        del {d}[{k}] ; {d}.setdefault({k}, 0) ; {c}.update({w}) ; {d}.update({d}) ; {d}.update(a={i}) ; {d}[{k}] = 0.5
        {e}.add({k}) ; {e}.add({k}) ; {e}.discard({k}) ; {e}.remove({k}) ; {e}.update({w}) ; {n}.append({i})
        {n}.append({i}) ; {n}.pop() ; {n}.pop(0) ; {n}.pop({i}) ; {n}[{i}] = {i} ; {n}.insert({i}, {i}) ; {n}.sort()
        {n}.sort(key=abs, reverse=True) ; {n}.reverse() ; {n}.remove({i}) ; {n}.extend([{i}, 1]) ; {n}.clear()
        {d}.clear() ; heapq.heappush(HEAP, ({i}, word)) ; heapq.heappushpop(HEAP, ({i}, word)) ; heapq.heappop(HEAP)
        heapq.heapify({n}) ; heapq.heappush({n}, {i}) ; heapq.heapreplace({n}, {i}) ; TOTAL += {i} ; LAST = word
        BOX.total += {i} ; BOX.last, LAST = LAST, BOX.last ; BOX.counts = counts ; GROUPS[{k}] = items ; tally += {c}
        SUMS[{k}][1] += {i} / 3 ; seen -= {e} ; seen |= set({w}) ; items += {n}[:2] ; USERS[{k}] = seen
        [{d}.pop(k) for k in {d} if k == word] ; [{n}.append(1) for i in {n} if i == len(word) > 1]
        yield word, {x} ; yield word, {x} ; yield word, {x}""",
}
FORMS = {kind: [form.strip() for form in forms.replace("\n", " ; ").split(" ; ")] for kind, forms in FORMS.items()}
OWN = {"counts": "{'a': 2}", "tally": "Counter()", "seen": "set()", "items": "[2, 5]", "groups": "defaultdict(list)"}
WORDS = ["a", "a", "b", "the", "Cat", "12", "é", "", "twelve letters", "twelve lettuce", "x1"]


class _Filler:
    def __init__(self, rng):
        self.rng, self.depth = rng, 0

    def __getitem__(self, kind):
        self.depth += 1
        text = self.rng.choice(FORMS[kind][: None if self.depth < 4 else 2]).format_map(self)
        self.depth -= 1
        return text if kind == "s" else f"({text})"


def program(seed):
    """The source of a mapper, and its lines. A line with `!` is given up at its end, after all its changes."""
    rng = random.Random(seed)
    fill, body = _Filler(rng), []
    for _ in range(rng.randint(1, 4)):
        statement = fill["s"]
        body += rng.choice([[statement], ["try:", f"    {statement}", "except LookupError:", "    pass"]])
    last = f"yield 0, {fill['x']}"
    own = [f"{name} = {value}" for name, value in OWN.items() if re.search(rf"\b{name}\b[^(']", f"{body} {last} ")]
    lines = ["global TOTAL, LAST", "words = line.split(',')", *own, "for word in words:"]
    lines += [*(f"    {each}" for each in body), last, "if '!' in line:", "    yield 1, eval('state()')"]
    texts = [",".join(rng.choices(WORDS, k=rng.randint(1, 4))) + "!" * (rng.random() < 0.1) for _ in range(40)]
    return "def mapper(offset, line):\n" + "".join(f"    {line}\n" for line in lines), [*texts, "!"]


def compare_random(seed):
    source, lines = program(seed)
    name, modules = f"<containers {seed}>", []

    def make_mappers():
        modules.append(load(PRELUDE + source, name))
        return [modules[-1]["mapper"]]

    try:
        compiled, _ = compare(make_mappers, list(enumerate(lines)), in_batches=seed % 4 > 0)
        assert modules[0]["state"]() == modules[1]["state"]()
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {str(error)[:600]}\n{source}") from None
    finally:
        linecache.cache.pop(name, None)
    return compiled, len(lines)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    totals = Counter()
    for seed in range(first, first + count):
        try:
            compiled, records = compare_random(seed)
            totals.update(equal=1, compiled_programs=compiled > 0, compiled_records=compiled, records=records)
        except AssertionError as error:
            totals["unequal"] += 1
            print(error, flush=True)
    print(dict(totals))
    sys.exit(totals["unequal"] > 0)
