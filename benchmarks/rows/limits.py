"""Inputs that strain the memory budget or the sort, all in 256 MB."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from benchmarks import inputs
from benchmarks.cache import Cache, Input
from benchmarks.goals import AtMost, WithinBudget
from benchmarks.inputs import formatted
from benchmarks.inputs.generated import Writer
from benchmarks.program import Program, duckdb, gnu_sort, job, mrengine, script
from benchmarks.row import Row, tenth
from benchmarks.rows.formats import in_parts

Numbers = NDArray[np.int64]
STEP = 1 << 18
MIXER = 2_654_435_761  # a prime, so multiplying by it permutes the numbers below any power of ten


def digits(numbers: Numbers, width: int) -> NDArray[np.uint8]:
    return (numbers[:, None] // 10 ** np.arange(width - 1, -1, -1) % 10 + ord("0")).astype(np.uint8)


def numbered_lines(count: int, line: Callable[[Numbers, int], NDArray[np.uint8]], prefix: bytes = b"") -> Writer:
    def write(out: BinaryIO, cache: Cache) -> None:
        total = round(count * cache.scale)
        for start in range(0, total, STEP):
            middle = line(np.arange(start, min(total, start + STEP)), total)
            ends = [np.tile(np.frombuffer(end, np.uint8), (len(middle), 1)) for end in (prefix, b"\n")]
            out.write(np.hstack([ends[0], middle, ends[1]]).tobytes())

    return write


def shuffled(numbers: Numbers, total: int) -> NDArray[np.uint8]:
    return digits(numbers * MIXER % total, 8)


def colliding(numbers: Numbers, total: int) -> NDArray[np.uint8]:
    """Hadoop's hash is the same for "Aa" and "BB", and so for any 24 of them in a row."""
    bits = (numbers * MIXER % total)[:, None] >> np.arange(24) & 1
    return np.frombuffer(b"AaBB", np.uint8).reshape(2, 2)[bits].reshape(len(numbers), -1)


def long_records(out: BinaryIO, cache: Cache) -> None:
    random = np.random.default_rng(3)
    for _ in range(max(2, round(12 * cache.scale))):
        out.write(random.integers(ord("a"), ord("z"), 50_000_000, dtype=np.uint8).tobytes() + b"\n")


SORT = mrengine("sort", "--memory", "256MB")
BUDGET = [WithinBudget(256)]
# The sorted form of `shuffled` lines.
COUNTING = Program(
    "seq", ("sh", "-c", 'seq 100000000 $((99999999 + $(wc -l < "$0"))) | cut -c2- > "$1"', "{input}", "{output}")
)
SHAPES = {
    "sorted": (lambda numbers, total: digits(numbers, 8), b"", 10_000_000),
    "reversed": (lambda numbers, total: digits(total - numbers, 8), b"", 10_000_000),
    "equal": (lambda numbers, total: digits(numbers * 0, 8), b"", 10_000_000),
    "prefixed": (shuffled, b"https://example.org/a/long/way/down" * 6, 2_000_000),
    "colliding": (colliding, b"", 5_000_000),
}


def shape_row(name: str) -> Row:
    line, prefix, count = SHAPES[name]
    whole, smaller = (Input(f"keys-{name}-{n}.txt", numbered_lines(n, line, prefix)) for n in (count, count // 10))
    ours = job("partitioned.py", "lines", "8") if name == "colliding" else SORT
    return Row(f"limit-{name}-keys", whole, [ours, tenth(ours, smaller)], [*BUDGET, AtMost(13, "tenth")], gnu_sort())


ROWS = [
    Row(
        "limit-hot-key-2gb",
        inputs.RANDOM_LINES,
        [job("hot_key.py")],
        BUDGET,
        Program("python", script("jobs/hot_key.py", "--plain")),
    ),
    Row("limit-100m-keys", Input("keys-100m.txt", numbered_lines(100_000_000, shuffled)), [SORT], BUDGET, COUNTING),
    Row("limit-50mb-records", Input("long-records.txt", long_records), [SORT], BUDGET, gnu_sort()),
    Row(
        "limit-1000-partitions",
        inputs.PROSE,
        [job("partitioned.py", "words", "1000")],
        BUDGET,
        duckdb("duckdb_wordcount.py", "--only-spaces"),
    ),
    Row(
        "limit-100000-files",
        formatted.also_in_parts(inputs.PROSE_ONCE, "many-files.txt", 100_000),
        [in_parts(mrengine("wordcount", "--memory", "256MB"))],
        BUDGET,
        duckdb("duckdb_wordcount.py", "--only-spaces"),
    ),
    *map(shape_row, SHAPES),
]
