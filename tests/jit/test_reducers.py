"""Compiled reducers and combiners, and the replay of a key that they give up."""

from collections import deque

import pytest

from engine.jit.policy import JitPlan, Role, When
from engine.jit.supervisor import Compiler
from tests.jit.comparison import load
from tests.jit.reducing import compare, compare_random, run

NUMBERS = [(n % 5, n) for n in range(100)]
ROWS = [(f"k{n % 5}", (n, n / 7, f"é{n % 3}")) for n in range(100)]


def reducer_of(*lines):
    source = "\n    ".join(["def reducer(key, values, context):", *lines]) + "\n"
    return load(source, f"<{source}>")["reducer"]


@pytest.mark.parametrize(
    ("pairs", "lines"),
    [
        (NUMBERS, ["yield key, sum(values)"]),
        (NUMBERS, ["return [(key, max(values))]"]),
        (NUMBERS, ["first = next(values)", "for value in values:", "    yield key, value - first"]),
        (NUMBERS, ["kept = sorted(values, reverse=True)", "yield kept[0], (len(kept), kept[:2])"]),
        (NUMBERS, ["context.increment('keys', 'seen')", "context.write('other', key, 0)"]),
        (ROWS, ["yield key, sum(b for _, b, _ in values)"]),
        (ROWS, ["yield key, min(values, key=lambda row: row[2])"]),
        (ROWS, ["yield key, len({row[2] for row in values})"]),
        ([(None, None)] * 9 + [((1, 2.0), None)] * 2 + [(n, None) for n in range(3)], ["yield key, list(values)"]),
    ],
)
def test_usual_reducers_run_compiled(pairs, lines):
    assert compare(reducer_of(*lines), pairs)[0] == 5


def test_a_sum_of_floats_has_pythons_rounding():
    values = [3, 1e16, 1.0, 1.0, -1e16, 0.1, 0.2, 7]
    pairs = [(key, value) for key in range(len(values)) for value in values[key:]]
    assert compare(reducer_of("yield key, sum(values)"), pairs)[0] == len(values)


def test_types_that_turn_up_late_are_compiled_for():
    pairs = [(n, 1) for n in range(600)] + [(n, 0.5) for n in range(550, 600)] + [("text", 2)]
    assert compare(reducer_of("yield key, max(values) * 2"), pairs)[0] == 601


def test_a_key_that_is_given_up_repeats_no_effect():
    lines = ["for value in values:", "    context.increment('a', 'b')", "    yield key, value * 2**57"]
    compiled, reasons = compare(reducer_of(*lines), [*NUMBERS[:60], (3, 64), (3, 1)])
    assert (compiled, sum(reasons.values())) == (4, 1)


def test_a_second_pass_fails_as_in_the_interpreter():
    assert compare(reducer_of("yield key, sum(values) / len(list(values))"), NUMBERS)[0] == 0


def test_a_combiner_is_held_to_its_key():
    pairs = [((1, 2), 1), ((1.0, 2), 2), ((5, 2), 3)]
    assert compare(reducer_of("yield (1.0, key[1]), sum(values)"), pairs, Role.COMBINER)[0] == 1


@pytest.mark.parametrize(("last", "compiled_keys"), [((1, "z"), 3), ((2**63 - 1, "z"), 2), (None, 1)])
def test_a_key_with_more_values_and_pairs_than_can_be_held(last, compiled_keys):
    pairs = [("a", (1, "b")), *(("hot", (n, f"name {n}")) for n in range(40_000)), ("hot", last), ("z", (2, "y"))]
    lines = ["top = ''", "for n, name in values:", "    top = max(top, name[5:])", "    yield top, n + 1"]
    compiled, _ = compare(reducer_of(*lines), pairs, memory=1 << 18, held_bytes=10_000)
    assert compiled == compiled_keys


@pytest.mark.parametrize("count", [3, 40_000])
def test_a_pair_that_the_writer_refuses_is_blamed_on_its_key(count):
    pairs = [(n, "fine") for n in range(700)] + [(520, "refused")] + [(520, "fine")] * count
    assert compare(reducer_of("for value in values:", "    yield key, value"), pairs)[0] >= 512


def test_state_is_taken_back_with_its_key():
    source = "seen = []\ndef reducer(key, values):\n    seen.append(key)\n    yield len(seen), sum(values) * 2**60\n"
    pairs = [(n, 8 if n == 3 else 1) for n in range(6)]
    results = [
        run(load(source, "<state>")["reducer"], pairs, Role.REDUCER, compiler)
        for compiler in (None, Compiler(JitPlan(When.ALWAYS, {}, 1 << 20), Role.REDUCER))
    ]
    assert (results[1][0], results[1][1]) == (results[0][0], 5)


def test_a_list_that_does_not_fit_is_left_to_the_interpreter():
    pairs = [("hot", n) for n in range(30_000)] + [("rare", 1)]
    assert compare(reducer_of("yield key, sorted(values)[-1]"), pairs, memory=1 << 16, held_bytes=1000)[0] == 1


def test_a_loop_frees_what_each_turn_made():
    pairs = [("hot", {"name": f"a b {n}", "sizes": [n, 1]}) for n in range(5000)]
    lines = ["n = 0", "for row in values:", "    n += len(row['name'] + '!') + row['sizes'][0]", "yield key, n"]
    assert compare(reducer_of(*lines), pairs, memory=1 << 16)[0] == 1


def test_what_a_loop_keeps_outlasts_its_turn():
    pairs = [("hot", [f"a{n}", n % 7]) for n in range(200)]
    for keeping in [
        "kept = row",
        "kept = row[0] + '!'",
        "kept = row[1], row[0] * 2",
        "kept.append(row[0] + '!')",
        "kept += [row]",
    ]:
        lines = ["kept = []", "for row in values:", "    if row[1] == 2:", f"        {keeping}", "yield key, kept"]
        assert compare(reducer_of(*lines), pairs)[0] == 1


def test_values_of_other_classes_reach_the_interpreter():
    assert compare(reducer_of("yield key, [v.pop() for v in values]"), [(1, deque([1, 2]))])[0] == 0


def test_random_reducers():
    assert sum(map(compare_random, range(30))) > 50
