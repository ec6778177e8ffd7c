"""State that outlasts a record."""

from collections import Counter, defaultdict

import pytest

from engine import Job, Mapper
from engine.jit.emitting.types import INT, STR, Type
from engine.jit.frontend.source import Sources
from engine.jit.frontend.translation import translate
from engine.jit.program import Mapping
from tests.jit.comparison import compare, load

BIG = str(2**70)
USUAL = ["a 1", "b 2", "a 3", "c 4", "b 5"] * 3
LINES = [*USUAL, f"a {BIG}", *USUAL, "d x", *USUAL]
# What there is at the start, and what each record does with `word` and `number`.
CASES = {
    "global": ("total = 0", "global total; total += len(word); out = total"),
    "text": ("last = ''", "global last; out, last = last, word"),
    "attribute": ("class S: pass\ns = t = S(); s.n = 0.5", "s.n += 1; out = t.n"),
    "slot": ("class S: __slots__ = ('n',)\ns = S(); s.n = 0", "s.n += 1; out = s.n"),
    "counter": ("c = Counter(); d = {'c': c}", "c[word] += 1; out = d['c'][word], c.most_common(1)"),
    "order": ("d = {}", "d.pop(word, None); d[word] = offset; out = list(d)"),
    "set": ("seen = set()", "out = word in seen; seen.add(word); seen.add(offset); out = out, len(seen)"),
    "groups": ("g = defaultdict(list)", "g[word].append(offset); out = g[word][-2:]"),
    "factory": ("g = defaultdict(lambda: defaultdict(int))", "g[word][offset % 2] += 1; out = len(g[word])"),
    "alias": ("d = {}", "d[word] = d['last'] = made = []; made.append(offset); out = len(d[word])"),
    "window": ("w = [0, 0]", "w.append(offset); w.pop(0); w[0] += 1; out = sum(w)"),
    "heap": ("h = [(0, '')] * 3", "out = heapq.heappushpop(h, (offset % 7, word))"),
}


def source_of(start, step):
    return (
        f"import heapq\nfrom collections import Counter, defaultdict\n{start}\n"
        f"def mapper(offset, line):\n    word, number = line.split()\n    {step}\n    yield int(number) * 2, out\n"
    )


@pytest.mark.parametrize("in_batches", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_record_that_is_given_up_changes_state_once(case, in_batches):
    source = source_of(*CASES[case])
    compiled, reasons = compare(lambda: [load(source, "<state>")["mapper"]], list(enumerate(LINES)), None, in_batches)
    assert compiled == 3 * len(USUAL), reasons


def test_a_closure_shares_its_cell():
    def make_mappers():
        seen = 0

        def bump():
            nonlocal seen
            seen += 1

        def mapper(offset, line):
            bump()
            yield seen, int(line.split()[1]) * 2

        return [mapper]

    assert compare(make_mappers, list(enumerate(LINES)), in_batches=True)[0] == 3 * len(USUAL)


def test_a_dict_may_outgrow_its_native_copy():
    source = source_of("c = Counter()", "c[word] += 1; c['all'] += 1; out = c[word], c['all'], len(c)")
    source = source.replace("yield int(number) * 2, out", "if number == '1': yield 0, out")
    lines = [f"{'key' * 9}{n % 9000} {n % 19_997}" for n in range(20_000)]
    assert compare(lambda: [load(source, "<state>")["mapper"]], list(enumerate(lines)), in_batches=True)[0] == 20_000


def test_variables_that_are_also_reached_as_a_dict_are_left_to_the_interpreter():
    source = source_of("total = 0; names = globals()", "global total; total += 1; out = names['total']")
    assert compare(lambda: [load(source, "<state>")["mapper"]], list(enumerate(LINES)), in_batches=True)[0] == 0


@pytest.mark.parametrize(
    ("start", "step", "keeps_state"),
    [
        ("rates = {'a': 1}", "out = rates.get(word)", False),
        ("", "d = defaultdict(list); d[word].append(1); out = len(d)", False),
        ("d = defaultdict(int)", "out = d[word]", True),
        ("d = {'a': []}", "out = d[word].append(1)", True),
        ("d = {}", "out = (d if word else {}).setdefault(word, 1)", True),
        *((*case, True) for case in CASES.values()),
    ],
)
def test_the_translation_says_whether_a_step_keeps_state(start, step, keeps_state):
    mapping = Mapping(load(source_of(start, step), "<state>")["mapper"], None)
    assert translate([mapping], (Type(INT), Type(STR)), Sources({})).keeps_state is keeps_state


class Tally(Mapper):
    def setup(self, context):
        self.counts, self.lines, self.offsets = Counter(), 0, defaultdict(list)

    def map(self, key, value, context):
        self.lines += 1
        self.counts.update(value.split())
        self.offsets[value[:2]].append(key)
        if "rare" in value:
            yield "so far", eval("self.lines + self.counts.total()")

    def cleanup(self, context):
        yield from self.counts.items()
        yield "lines", self.lines
        yield "offsets", sum(map(sum, self.offsets.values()))


def test_cleanup_and_returned_records_see_the_state_of_many_blocks(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("".join(f"w{n % 11} v{n % 5003} {'rare' * (n % 9000 == 0)}\n" for n in range(30_000)))
    job = Job(Tally(), map_only=True)
    compiled, interpreted = (job.run(path, workers=0, jit=jit) for jit in (True, False))
    assert list(compiled) == list(interpreted)
    assert compiled.counters["task"]["JIT_MAP_RECORDS"] == 30_000 - 4
