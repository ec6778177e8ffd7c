"""csv.reader in compiled code."""

import csv
import io
import random

import pytest

from tests.jit.comparison import compare

NAMES = ["name", "age", "city"]
LINES = ["ann,31,Oslo", 'bob,"4""5","Rome; Italy, é"', '"a"b,c"d,', "x,y,z\r"]


def compiled_records(mapper, lines):
    return compare(lambda: [mapper], list(enumerate(lines)))[0]


def first_row(offset, line):
    row = next(csv.reader([line]))
    yield len(row), (row[-1], row[:2])


def loop(offset, line):
    for row in csv.reader([line, "", line], delimiter=";"):
        row.append(offset)
        yield offset, row


def no_quotes(offset, line):
    yield offset, list(csv.reader(io.StringIO(line), quoting=csv.QUOTE_NONE))


def other_dialect(offset, line):
    yield offset, next(csv.reader((line,), quotechar="'", skipinitialspace=True, escapechar="\\"))


def by_name(offset, line):
    for row in csv.DictReader([line], fieldnames=NAMES):
        yield row["name"], row


@pytest.mark.parametrize("mapper", [first_row, loop, no_quotes, other_dialect, by_name])
def test_usual_lines_run_compiled_and_any_line_is_read_as_python_does(mapper):
    assert compiled_records(mapper, LINES) == len(LINES)
    rng = random.Random(0)
    pieces = [*',,,;""" \'\\é\0', "ab", "x" * 29, '","']
    lines = ["".join(rng.choices(pieces + ["\r", "\n"] * (n % 4 == 0), k=n % 15)) for n in range(3000)]
    assert compiled_records(mapper, lines) > 300


def test_the_limit_on_a_field_holds():
    before = csv.field_size_limit(5)
    try:
        assert compiled_records(first_row, ["a,b", "a,123456"]) == 1
    finally:
        csv.field_size_limit(before)
