"""Seeded mappers that use parsed JSON in random ways, and lines for them."""

import json
import random

NAMES = ["a", "b", "c", "é"]
ATOMS = [
    *["null", "true", "false", "0", "-0", "7", "-12", "1.5", "-0.0", "1e2", "2E-7", "1e400", "NaN", "-Infinity"],
    *[str(2**63 - 1), str(2**63), "0.1234567890123456789", '""', '"a"', '"x y"', '"é😀"', r'"\n\"\/\u007f"'],
    *[r'"\ud83d\ude00"', r'"\ud83d"', r'"\ude00\ud83d\u0041"', '"' + "long " * 9 + '"'],
]
STEPS = ["{}[{name}]", "{}.get({name})", "{}.get({name}, {{}})", "{}.get({name}, [])", "({}.get({name}) or {{}})"]
STEPS += ["{}[0]", "{}[-1]", "{}.get({name}, other)"]
USES = [
    *["yield 1, {x}", "yield 2, len({x})", "yield 3, {name} in {x}", "yield 4, not {x}", "yield 5, {x} is None"],
    *["yield 6, isinstance({x}, dict)", "yield 7, {x}.split()", "yield 8, {x} == {y}", "yield 9, str({x})"],
    *["yield 10, json.dumps({x})", "yield 11, json.dumps({x}, sort_keys=True, ensure_ascii=False)"],
    *["yield 12, [each[{name}] for each in {x}]", "yield 13, [k for k, _ in {x}.items()]", "yield 14, {x} + 1"],
    *["yield 15, sum(1 for each in {x} if each)", "yield 16, {x}.pop({name}, 0)", "{x}.append(5)", "{x}[{name}] = 1"],
    *["other = {x}", "other = {x} if {y} else other", "event = {x} if offset % 2 else None"],
    *["yield 18, (type({x}) is dict, type({y}) == list)", "yield 19, ({name} in {x}.keys(), list({y}.keys()))"],
    "yield 17, json.dumps([{x}], separators=(',', ':'))",
]


def text(rng, depth=0):
    choice, space = rng.random(), rng.choice(["", " ", " ", "\t\n"])
    if depth > 3 or choice < 0.15 * depth + 0.03:
        return rng.choice(ATOMS)
    if rng.random() < (0.35 if depth else 0.05):
        return "[" + f",{space}".join(text(rng, depth + 1) for _ in range(rng.randrange(4))) + "]"
    names = [json.dumps(name, ensure_ascii=rng.random() < 0.5) for name in rng.choices(NAMES, k=rng.randrange(7))]
    return "{" + f"{space},".join(f"{name}:{space}{text(rng, depth + 1)}" for name in names) + "}"


def damaged(rng, line):
    at = rng.randrange(len(line))
    return line[:at] + rng.choice(["", *'{}[],:"\\0e.-N \x01']) + line[at + rng.choice([0, 1, 1, 999]) :]


def program(seed):
    """The source of a function named `mapper`, and lines for it."""
    rng = random.Random(seed)

    def part():
        source = rng.choice(["event", "event", "event", "other"])
        for _ in range(rng.choice([0, 1, 1, 1, 2, 2])):
            source = rng.choice(STEPS).format(source, name=repr(rng.choice(NAMES)))
        return source

    source = "import json\ndef mapper(offset, line):\n other = {'a': [{'b': 1}]}\n"
    source += " try: event = json.loads(line)\n except ValueError: " + rng.choice(["return\n", "event = {}\n"])
    for _ in range(rng.randint(1, 4)):
        use = rng.choice(USES).format(x=part(), y=part(), name=repr(rng.choice(NAMES)))
        source += f" try: {use}\n except KeyError: yield 0, 1\n except TypeError: yield 0, 2\n"
        source += " except Exception: yield 0, 3\n"
    lines = [text(rng) for _ in range(30)]
    return source, lines + [damaged(rng, line) for line in lines[:15]]
