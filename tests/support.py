"""What several test files share: the model of a job, random keys and values, and the command line."""

import math
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

from engine import Descending, InputFormat


class ListFormat(InputFormat):
    """The records of a list, `per_split` at a time."""

    def __init__(self, records, per_split=50):
        self.records, self.per_split = records, per_split

    def splits(self, inputs, split_size):
        return range(0, len(self.records), self.per_split)

    def reader(self, split, context):
        return self.records[split : split + self.per_split]


def words(offset, line):
    for word in line.split():
        yield word, 1


def listed(key, values):
    yield key, list(values)


def mrengine(*arguments, **options):
    command = [sys.executable, "-m", "engine", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=False, **options)


def rank(key):
    """Orders keys as the reference says, with no help from the codec."""
    if key is None:
        return (0,)
    if isinstance(key, int | float | Decimal):
        return (1, 1) if key != key else (1, 0, key)
    if isinstance(key, datetime):
        return (5 if key.tzinfo is None else 6, key)
    if isinstance(key, tuple):
        return (7, tuple(map(rank, key)))
    if isinstance(key, Descending):
        return (8, Descending(rank(key.value)))
    return ({str: 2, bytes: 3, date: 4}[type(key)], key)


def grouped(pairs):
    """The model: a dict, in which the first spelling of a key stays, and then sorted()."""
    groups = {}
    for key, value in pairs:
        groups.setdefault(rank(key), (key, []))[1].append(value)
    return [groups[place] for place in sorted(groups)]


def random_number(rng):
    edge = rng.choice([0, 2**31, 2**53, 2**63, 2**64, 10**30, 10**400]) * rng.choice([1, -1]) + rng.randint(-2, 2)
    return rng.choice(
        [
            rng.randint(-3, 3),
            float(rng.randint(-3, 3)),
            rng.random() < 0.5,
            edge,
            Decimal(edge),
            Decimal(f"{edge}.5"),
            float(edge) if abs(edge) < 1e300 else -0.0,
            rng.choice([0.5, -0.5, 0.1, -0.1, 5e-324, 1e308, math.inf, -math.inf, math.nan]),
            Decimal(
                rng.choice(["0.5", "0.50", "0.1", "-0.1", "-0.10000000000000000000001", "1e-999", "-1e999", "NaN"])
            ),
            rng.randint(-(2**63), 2**63),
        ]
    )


def random_text(rng):
    return rng.choice(["", "", "shared/" * rng.randint(1, 40)]) + "".join(
        rng.choices("ab\0\1\2\xff€\U0001f600\udc80", k=rng.randint(0, 3))
    )


def random_key(rng, depth=0):
    kind = rng.randrange(10 if depth < 2 else 7)
    if kind < 2:
        return random_number(rng)
    if kind < 4:
        return random_text(rng)
    if kind == 4:
        return random_text(rng).encode(errors="surrogateescape")
    if kind == 5:
        return rng.choice([None, date(rng.choice([1, 2024, 9999]), 2, rng.randint(1, 3))])
    if kind == 6:
        zone = rng.choice([None, *(timezone(timedelta(hours=hours)) for hours in (0, 1))])
        return datetime(rng.choice([2, 2024]), 1, 1, rng.randint(0, 2), microsecond=rng.randint(0, 1), tzinfo=zone)
    if kind == 7:
        return Descending(random_key(rng, depth + 1))
    return tuple(random_key(rng, depth + 1) for _ in range(rng.randint(0, 3)))


def random_value(rng):
    kind = rng.randrange(8)
    if kind < 3:
        return [None, rng.randint(0, 200), "v" * rng.randint(0, 300)][kind]
    if kind == 3:
        return [random_key(rng), {"a": random_key(rng)}, {1, 2}]
    return random_key(rng)
