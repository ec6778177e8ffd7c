"""The core of the language, in the corners that random programs do not reach."""

import ast
import functools
import linecache
import operator
from collections import namedtuple
from types import SimpleNamespace

import pytest

from tests.jit.comparison import compare, load

USUAL = ["a 1 2", "bb 30 4", "c 5 60"]
ODD = ["", "x", "é 0 ٣", f"d {2**70} 1", "e -1 -1", "f 1.5 nan", "g 1 2 3 4"]
RECORDS = list(enumerate(USUAL + ODD + USUAL))
Options = namedtuple("Options", "separator least")
OPTIONS, SETTINGS = Options(" ", 2), SimpleNamespace(scale=1.5)
ERRORS = (ValueError, IndexError)
GRID = [[1, 2], [3]]
TRANSLATION = str.maketrans("ab", "xy")
lower, pick = str.lower, {"a": 1}.get
CASES = []


def case(mapper):
    CASES.append(mapper)
    return mapper


@case
def settings_in_objects(offset, line):
    fields = line.split(OPTIONS.separator)
    yield len(fields) > OPTIONS.least, (int(fields[1]) * SETTINGS.scale, lower(fields[0]), pick(fields[0]))


@case
def handlers_named_by_a_global(offset, line):
    try:
        yield line.translate(TRANSLATION), int(line.split()[2])
    except ERRORS:
        yield "bad", None


@case
def a_missing_method_comes_before_its_argument(offset, line):
    word = line.split()[0] if line else None
    try:
        yield word.startswith(line.split()[1]), 1
    except IndexError:
        yield "index", 1
    except AttributeError:
        yield "attribute", 1


def closing(words, log):
    try:
        yield from words
    finally:
        log.append("closed")


@case
def a_generator_that_is_left_is_closed(offset, line):
    log = []
    for word in closing(line.split(), log):
        if word == "x":
            break
    yield line, log


def careful(words):
    for word in words:
        try:
            yield word
        except ValueError:
            yield "caught inside"


@case
def a_generator_does_not_catch_its_users_errors(offset, line):
    try:
        yield line, sum([int(word) for word in careful(line.split()[1:])])
    except ValueError:
        yield line, "caught outside"


@case
def an_iterator_is_used_up(offset, line):
    lengths = (len(word) for word in line.split())
    yield line, sum(lengths)
    if line == "x":
        yield line, sum(lengths)


@case
def closures_see_later_assignments(offset, line):
    total = 0

    def add(word, *more, times=2):
        nonlocal total
        total += times * len(word) + len(more)

    for word in line.split():
        add(word, 1, 2)
    yield line, total


@case
def a_split_that_is_changed_is_a_real_list(offset, line):
    fields = line.split(" ")
    rest = fields[1:]
    rest.append(offset)
    fields[0] = len(fields)
    yield line, (fields, rest)


@case
def parts_of_a_global_stay_shared(offset, line):
    row = sorted(GRID, key=len)[0] if line == "x" else [0]
    row.append(offset)
    yield line, (len(GRID[1]), max(row))
    row.pop()


@case
def a_dict_may_not_grow_in_its_loop(offset, line):
    counts = dict.fromkeys(["a"], 0) if line == "" else {word: len(word) for word in line.split()}
    for word in counts:
        counts[word + "!" * (word == "x")] = len(word)
    yield line, sorted(counts.items(), key=operator.itemgetter(1, 0))


@case
def a_returned_list_is_built_before_it_is_read(offset, line):
    seen = []
    return [(word, seen) for word in line.split() if not seen.append(word)]


@case
def a_list_that_is_abandoned_gives_no_pairs(offset, line):
    try:
        return [(word, int(word)) for word in line.split()[1:]]
    except ValueError:
        return None


def scaled(factor, offset, line, *, extra):
    yield line, len(line) * factor + extra


@case
def partial_functions(offset, line, *, inner=functools.partial(scaled, 3, extra=0.5)):  # noqa: B008
    yield from inner(offset, line)


@case
def a_raise_that_is_caught(offset, line):
    try:
        if len(line) < 2:
            raise ValueError("short")
        first, *middle, last = line.split()
    except (TypeError, ValueError):
        first, middle, last = None, [], ""
    yield (first, last), middle


@case
def tuples_change_their_shape(offset, line):
    best = ()
    for index, word in enumerate(line.split()):
        best = (word, index) if not best or word > best[0] else best + (index,)  # noqa: RUF005
    yield line, best


@pytest.mark.parametrize("mapper", CASES, ids=lambda mapper: mapper.__name__)
def test_it_does_what_the_interpreter_does(mapper):
    compare(lambda: [mapper], RECORDS)
    assert compare(lambda: [mapper], list(enumerate(USUAL)))[0] == len(USUAL)


def test_a_function_whose_source_has_changed_is_interpreted():
    mapper = load("def mapper(k, v):\n    yield v, 1\n", "<edited>")["mapper"]
    load("def mapper(k, v):\n    yield v, 2\n", "<edited>")
    assert compare(lambda: [mapper], RECORDS)[0] == 0


def test_each_of_the_lambdas_on_a_line_has_its_own_code():
    mappers = [lambda k, v: [(k, v + "!")], lambda k, v: [(k, (lambda w: w * 2)(v))], lambda k, v: None]
    for count in (1, 2, 3):
        assert compare(lambda: mappers[:count], RECORDS)[0] == len(RECORDS)  # noqa: B023


def test_a_cell_of_a_notebook_is_compiled_statement_by_statement():
    source = "import math\ndef mapper(k, v):\n    yield v, math.floor(k / 2)\n"
    linecache.cache["<cell>"], names = (len(source), None, source.splitlines(True), "<cell>"), {}
    for statement in ast.parse(source).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), names)
    assert compare(lambda: [names["mapper"]], RECORDS)[0] == len(RECORDS)
