"""Runs reducers with and without the compiler, with no job around them, and compares all that they do.

`python -m tests.jit.reducing FIRST COUNT` tries that many random reducers.
"""

import random
import sys
from collections import Counter

from engine._core.calls.reducing import reduce_groups
from engine._core.shuffle.collector import Collector
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.order import Order
from engine._core.shuffle.sort_buffer import SortBuffer, SortedSegments
from engine._core.sinks.sink import CallingSink
from engine.errors import TaskError
from engine.jit.backend import llvm
from engine.jit.policy import JitPlan, Role, When
from engine.jit.program import Mapping
from engine.jit.runtime.held_values import HeldValues
from engine.jit.runtime.reducing import reduce_compiled
from engine.jit.supervisor import Compiler, Supervisor, Surroundings
from tests.jit.comparison import NotingContext, load, target_machine


def groups_of(pairs, meter):
    collector = Collector(meter, 1 << 20, None, SortBuffer(meter, 16 << 20, Order(), None))
    for pair in pairs:
        collector.put(*pair)
    return Groups(SortedSegments(meter, collector.finish()), Order())


def run(reducer, pairs, role, compiler=None, held_bytes=0):
    context, events, returns, machine = NotingContext(), [], Counter(), None

    def write(key, value):
        if value == "refused":
            events.clear()  # A job that fails keeps no output.
            raise ValueError("the writer refuses it")
        events.append(ascii((key, value)))

    out = CallingSink(context.meter, write)
    mapping = Mapping(reducer, context if reducer.__code__.co_argcount == 3 else None)
    groups = groups_of(pairs, context.meter)

    def interpret(groups, out, most=-1):
        reduce_groups(groups, *mapping, out, role is Role.COMBINER, most)

    try:
        if compiler:
            compile_function = lambda code: llvm.compile_function(code, target_machine())  # noqa: E731
            around = Surroundings(context, out, True, False, None, compile_function, returns)
            machine = Supervisor(compiler, [mapping], around).machine
            reduce_compiled(machine, groups, HeldValues(held_bytes, None), interpret)
        else:
            interpret(groups, out)
        events.append((groups.groups, groups.records, ascii(groups.largest())))
    except TaskError as error:
        events.append((str(error), error.details))
    finally:
        if machine:
            machine.release()
    return (events, context.writes, context.counters()), machine and machine.compiled_records, returns


def compare(reducer, pairs, role=Role.REDUCER, memory=4 << 20, held_bytes=1 << 20):
    """Asserts that both ways agree. Returns how many keys ran compiled, and the reasons for the others."""
    compiler = Compiler(JitPlan(When.ALWAYS, {}, memory), role)
    expected, _, _ = run(reducer, pairs, role)
    found, compiled, returns = run(reducer, pairs, role, compiler, held_bytes)
    assert not compiler.faults, compiler.refusal
    for got, wanted in zip(found, expected, strict=True):
        assert got == wanted, next((two for two in zip(got, wanted, strict=False) if two[0] != two[1]), "lengths")
    return compiled, returns or compiler.refusal


USES = [
    "sum(values)",
    "sum(values, 3)",
    "sum(values, 0.5)",
    "min(values, default=0)",
    "max(values, default=None)",
    "list(values)",
    "tuple(values)[::2]",
    "sorted(values)[-2:]",
    "len(set(values))",
    "next(values, None)",
    "next(iter(values), -1)",
    "any(values)",
    "all(v for v in values)",
    "sum(1 for _ in values)",
    "[v for v in values if v != key]",
    "[(i, v) for i, v in enumerate(values)][:3]",
    "sum(v[0] for v in values)",
    "max(values, key=lambda v: v[1], default=())",
    "','.join(map(str, values))",
    "dict(values)",
    "tuple(map(sum, zip(*values)))",
    "[sum(column) for column in zip(*values)]",
    "key",
]
TURNS = [
    "result += v",
    "result = result + 1",
    "yield key, v",
    "yield v, next(values, None)",
    "if v == 3: break",
    "if v == 2: return",
    "a, b = v; result += a * b",
    "result = v if not result or v > result else result",
    "context.increment('group', 'name')",
    "context.write('extra', key, v)",
    "result += len(str(v) + 'x')",
    "result = str(v) + 'x' if v != 1 else result",
    "result = (v, str(v)) if not result else result",
    "if v == 4: id(v)",
]
ODD = [
    None,
    True,
    2**63 - 1,
    -(2**70),
    float("nan"),
    -0.0,
    1e308,
    0.1,
    "é",
    b"x",
    (),
    (1, None),
    (1, 2, 3),
    [1],
    {1: 2},
]


def random_reducer(seed):
    chance = random.Random(seed)
    lines = []
    for _ in range(chance.choice([1, 1, 2, 3])):
        if chance.random() < 0.6:
            block = [f"result = {chance.choice(USES)}"]
        else:
            block = ["result = 0", "for v in values:", *(f"    {turn}" for turn in chance.sample(TURNS, 2))]
        if chance.random() < 0.5:
            block = ["try:", *(f"    {line}" for line in block), "except Exception:", "    result = 'failed'"]
        lines += [*block, "yield key, result"]
    usual = chance.choice(
        [
            lambda: chance.randrange(6),
            lambda: chance.randrange(-(2**40), 2**40),
            lambda: chance.random() * 10 ** chance.randrange(17),
            lambda: chance.choice([chance.random(), chance.randrange(9)]),
            lambda: chance.choice(["a", "bé", ""]),
            lambda: (chance.randrange(5), chance.randrange(300)),
            lambda: (chance.choice("abc"), chance.random()),
        ]
    )
    keys = chance.choice([range(20), "abcdefghij", [(1, "a"), (1.0, "a"), (2.5, None), True, 1, None, b"z"]])
    pairs = [(chance.choice(keys), chance.choice(ODD) if chance.random() < 0.03 else usual()) for _ in range(60)]
    return "\n    ".join(["def reducer(key, values, context):", *lines]) + "\n", pairs


def compare_random(seed):
    source, pairs = random_reducer(seed)
    reducer = load(source, f"<reducer {seed}>")["reducer"]
    try:
        return compare(reducer, pairs, Role.COMBINER if seed % 5 == 0 else Role.REDUCER, held_bytes=seed % 3 * 20)[0]
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {error}\n{source}") from None


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    totals = Counter()
    for seed in range(first, first + count):
        try:
            compiled = compare_random(seed)
            totals.update(equal=1, compiled_programs=compiled > 0, compiled_keys=compiled)
        except AssertionError as error:
            totals["unequal"] += 1
            print(error, flush=True)
    print(dict(totals))
    sys.exit(totals["unequal"] > 0)
