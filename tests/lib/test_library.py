"""Each stage of engine.lib against its few-line Python twin, and the commands that are made of them."""

import random
import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from engine import EngineError, Job, JobError, TaskError, chain
from engine.formats import ParagraphInputFormat, TextInputFormat
from engine.lib import Distinct, NGrams, Regex, SortByValue, Sum, Top, Words
from engine.testing import run_job, run_mapper, run_reducer
from tests.support import ListFormat, grouped, mrengine, random_key, rank

WORDS = ["a", "A", "b", "ab", "ΟΔΟΣ", "İ", "Ⱥé", "x" * 40, "\0", "\U0001f600"]
GAPS = [" ", " ", " ", "  ", "\t", "\x1c", "\xa0", "\u3000"]


def random_lines(rng, count=60):
    lengths = [*rng.choices(range(9), k=count), 6000]  # the last is split in several rounds
    return [rng.choice(["", " "]) + "".join(rng.choice(WORDS) + rng.choice(GAPS) for _ in range(n)) for n in lengths]


def ngrams_twin(n, start="", lower=False):
    def grams(key, text, context):
        phrase = start if isinstance(text, str) else start.encode()
        words, phrase = (text.lower().split(), phrase.lower().split()) if lower else (text.split(), phrase.split())
        for i in range(len(words)):
            if words[i : i + len(phrase)] != phrase:
                continue
            if i + n <= len(words):
                yield (" " if isinstance(text, str) else b" ").join(words[i : i + n]), 1
            else:
                context.increment("NGrams", "partial")

    return grams


def same(offset, line):
    yield offset, line


@pytest.mark.parametrize(
    "options",
    [(1,), (2,), (3, "", True), (3, "a"), (3, " A\xa0b ", True), (2, "a b"), (4, "ΟΔΟΣ", True), (5990,), (7000, "a")],
)
@pytest.mark.parametrize("encoding", ["utf-8", None])
def test_ngrams_equal_their_twin(write, options, encoding):
    path = write("\n".join(random_lines(random.Random(1))))
    expected, *found = [
        Job(mapper, map_only=True, input_format=TextInputFormat(encoding=encoding)).run(path, workers=0)
        for mapper in [ngrams_twin(*options), NGrams(*options), chain(same, NGrams(*options), same)]
    ]
    for result in found:
        assert list(result) == list(expected)
        assert result.counters["NGrams"]["partial"] == expected.counters["NGrams"]["partial"]


def test_a_skipped_record_leaves_no_ngrams_and_no_partial_count(write):
    def picky(gram, one):
        if "bad" in gram:
            raise ValueError(gram)
        yield gram, one

    result = Job(chain(NGrams(2), picky), Sum()).run(write("a b\nc d bad\na b\n"), skip_errors=1, workers=0)
    assert list(result) == [("a b", 2)]
    assert result.counters["NGrams"]["partial"] == 2


PATTERNS = [
    ("ab", 0), (r"a\s+b", 0), ("a|b", 0), ("(?i)A", 0), ("(?i:A)b", 0), ("x*", 0), ("(ab)+ ", 1), ("(zz)?a", 0),
    ("(a)|(b)", 2), ("(?P<w>Ⱥ.)", "w"), ("^a", 0), (r"b\s$", 0), ("(?<!a)b", 0), ("(?!zz)a", 0), ("(?x) a b", 0),
    (r"\s\na", 0), ("(zz){0,2}b", 0), ("a(x*)b", 1), (b"\xc3\xa9", 0), (b"(a)b", 0), (r"(?i)(a) \1", 1),
    ("(?:ab )++", 0), (r"(?=(\w+))", 1),
]  # fmt: skip


@pytest.mark.parametrize(("pattern", "group"), PATTERNS)
def test_regex_equals_its_twin(write, pattern, group):
    lines = random_lines(random.Random(2))
    path, is_text = write("\n".join(lines)), isinstance(pattern, str)
    matches = [match[group] for line in lines for match in re.finditer(pattern, line if is_text else line.encode())]
    for mapper in [Regex(pattern, group), chain(same, Regex(pattern, group), same)]:
        job = Job(mapper, map_only=True, input_format=TextInputFormat(encoding="utf-8" if is_text else None))
        assert list(job.run(path, workers=0)) == [(match, 1) for match in matches if match is not None]


def test_regex_runs_in_workers_after_other_stages(write):
    job = Job(chain(Words(lower=True), lambda word, one: [(one, word)], Regex(r"[a-z]?\d+")), Sum())
    assert list(job.run(write("A1 b22\n1 c\n" * 50), workers=2, split_size=200)) == [("1", 50), ("a1", 50), ("b22", 50)]


def test_a_pattern_that_backtracks_without_end_is_timed_out(write):
    with pytest.raises(TaskError, match="made no progress"):
        Job(Regex("(a+)+$"), Sum()).run(write("a" * 80 + "!\n"), task_timeout=0.3)


def test_regex_matches_what_needs_a_deep_stack(write):
    assert list(Job(Regex("(a|bc)*d", 1), Sum()).run(write("a" * 300_000 + "bcd\n"), workers=0)) == [("bc", 1)]


def test_a_bytes_pattern_on_text_is_an_error_even_if_it_would_not_match(write):
    with pytest.raises(TaskError, match=r"line 1.*bytes pattern"):
        Job(Regex(b"zz"), Sum()).run(write("a\n"), workers=0)


@pytest.mark.parametrize("seed", range(4))
def test_distinct_equals_its_twin(seed):
    rng = random.Random(seed)
    keys, values = [random_key(rng) for _ in range(30)], [random_key(rng) for _ in range(60)]
    pairs = [(rng.choice(keys), rng.choice(values)) for _ in range(3000)]
    kept = [(key, [value for value, _ in grouped((v, None) for v in some)]) for key, some in grouped(pairs)]

    def run(reducer):
        job = Job(None, reducer, input_format=ListFormat(pairs, 700))
        return repr(list(job.run("list", workers=2 * (seed == 0), memory="1MB")))

    assert run(Distinct()) == repr([(key, value) for key, some in kept for value in some])
    assert run(Distinct(count=True)) == repr([(key, len(some)) for key, some in kept])


@pytest.mark.parametrize("descending", [False, True])
def test_rankings_equal_sorted(descending):
    rng = random.Random(3)
    values = [1, 1.0, True, *(random_key(rng) for _ in range(20))]
    pairs = [(1.0, 1.0), (1, 1), *((random_key(rng), rng.choice(values)) for _ in range(1500))]

    def by_value(pairs):
        return sorted(pairs, key=lambda pair: rank(pair[1]), reverse=descending)

    ranked = by_value(sorted(pairs, key=lambda pair: rank(pair[0])))
    assert repr(run_job(SortByValue(descending, stable=True), pairs).pairs) == repr(by_value(pairs))
    assert repr(run_job(SortByValue(descending), pairs).pairs) == repr(ranked)
    assert repr(run_job(Top(7, descending=descending), pairs).pairs) == repr(ranked[:7])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NGrams(0), "1 or more"),
        (lambda: NGrams(1, "a b"), "has 2 words"),
        (lambda: Regex("("), "not a regular expression"),
        (lambda: Regex("a", 1), "no group 1"),
        (lambda: Regex("(a)", 1.0), "no group 1.0"),
        (lambda: Job(combiner=Distinct(count=True)), "cannot be a combiner"),
        (lambda: run_mapper(NGrams(), [(0, 5)]), "NGrams takes text or bytes, not the int"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(EngineError, match=message):
        make()


@pytest.mark.parametrize("stage", [SortByValue(), SortByValue(stable=True), Top(2, descending=False)])
def test_rankings_of_values_that_only_their_spelling_gives_back(stage):
    pairs = [("a", datetime(9999, 1, 1, tzinfo=UTC)), ("b", datetime(9999, 1, 2, tzinfo=UTC))]
    assert run_job(stage, pairs[::-1]).pairs == pairs


def table(counts, least=1):
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    return "".join(f"{key}\t{count}\n" for key, count in rows if count >= least).encode()


def test_ngrams_command(write):
    path = write("The cat sat\non the cat sat\n\nthe cat\n \nthe dog ran the Cat ran\n")
    done = mrengine("ngrams", path, "--start", "the", "--ignore-case", "--quiet")
    assert done.stdout == b"the cat sat\t2\nthe cat ran\t1\nthe dog ran\t1\n"
    assert re.search(rb"partial\W+1\b", mrengine("ngrams", path, "--start", "the", "-i").stderr)


def test_ngrams_command_prunes_whole_sums(write):
    path = write("\n".join(random_lines(random.Random(4), 3000)))
    pairs = Job(ngrams_twin(3), map_only=True, input_format=ParagraphInputFormat()).run(path, workers=0)
    done = mrengine("ngrams", path, "--min-count", 15, "--split-size", 5000, "--workers", 2)
    assert done.stdout == table(Counter(gram for gram, _ in pairs), 15) != b""


def test_grep_command(write):
    path = write("id=7 ID=8\nid=\t7 id=10\nid=7\n")
    assert mrengine("grep", r"id=\s?\d+", path).stdout == b"id=7\t2\nid=\t7\t1\nid=10\t1\n"
    assert mrengine("grep", r"id=(\d)", path, "-i", "--group", 1).stdout == b"7\t2\n1\t1\n8\t1\n"


def test_testing_gives_pairs_counters_and_extra_outputs(write):
    def mapper(offset, line, context):
        context.increment("Lines", context.file("side.txt").read_text())
        context.write("offsets", offset, None)
        yield line, [offset]

    outcome = run_mapper(mapper, "é\nb\fc\r\na", files=write("seen", "side.txt"))
    assert outcome.pairs == [("é", [0]), ("b\fc", [3]), ("a", [7])]
    assert outcome.counters["Lines"]["seen"] == 3
    assert outcome.output("offsets") == [(0, None), (3, None), (7, None)]


def test_testing_follows_the_rules_of_a_real_run():
    assert repr(run_reducer(Sum(), [(10, 1), (1.0, 2), (9, 1), (True, 3)]).pairs) == "[(1.0, 5), (9, 1), (10, 1)]"
    assert run_reducer(lambda key, values: [(key, list(values))], {"k": [2, 1]}, sort_values=True).pairs == [
        ("k", [1, 2])
    ]
    assert run_job(Job(Words(), Sum()).then(Top(1)), ["a b", "b"]).pairs == [("b", 2)]
    assert run_job(Job(Words(), Sum()), []).pairs == []
    with pytest.raises(TaskError, match="cannot be a key"):
        run_job(Job(lambda offset, line: [([line], 1)]), ["a"])
    with pytest.raises(JobError, match="a record must be"):
        run_mapper(Words(), [5])


def test_testing_does_not_blame_an_input_format():
    with pytest.raises(TaskError, match="the mapper failed: TypeError: Words takes text"):
        run_mapper(Words(), [(0, 1)])
