"""A job gives the script's answer in the calling process, in forked workers and in new interpreters."""

import os
import random
import subprocess
import sys
import threading
from ast import literal_eval
from functools import lru_cache
from pickle import loads
from textwrap import dedent

import numpy as np
import pytest

from engine import Job, JobError, Mapper
from engine._core.pickles.pickling import dumps, dumps_job

START = """
import os, sys, threading
from engine import Job, JobError, Mapper
from engine.formats import NLineInputFormat

if sys.argv[1] == "beside a thread":
    threading.Thread(target=threading.Event().wait, daemon=True).start()

def results(function, **options):
    "What the function gives for each line, which is a split of its own."
    mapper = function if isinstance(function, Mapper) else lambda offset, line: [(offset, function(line))]
    job = Job(mapper, input_format=NLineInputFormat(1))
    return [value for _, value in job.run("in.txt", workers=0 if sys.argv[1] == "caller" else 2, **options)]
"""
everywhere = pytest.mark.parametrize("place", ["caller", "fork", "beside a thread"])
forks = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


@pytest.fixture
def printed(write, tmp_path):
    def printed(source, place):
        write("1\n2\n3\n4\n")
        script = write(START + dedent(source), "script.py")
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
        return literal_eval(
            subprocess.check_output([sys.executable, script, place], cwd=tmp_path, env=environment, text=True)
        )

    return printed


@everywhere
def test_settings(printed, place):
    source = """
        import csv, decimal, warnings, numpy
        decimal.getcontext().prec = 3
        csv.field_size_limit(5)
        csv.register_dialect("bars", delimiter="|")
        sys.setrecursionlimit(5000)
        numpy.seterr(divide="raise")
        warnings.simplefilter("error", UserWarning)

        def settings(line):
            try:
                warnings.warn("stop")
            except UserWarning:
                third = str(decimal.Decimal(1) / 3)
                row = next(csv.reader(["a|b"], "bars"))
                return third, csv.field_size_limit(), row, sys.getrecursionlimit(), numpy.geterr()["divide"]

        print(results(settings))
    """
    assert printed(source, place) == [("0.333", 5, ["a", "b"], 5000, "raise")] * 4


HELPERS = """
import threading
LIMIT, NAMES, LOCK, MISSING, CONNECTION = 1, {}, threading.Lock(), object(), None

class Options:
    unit = "m"

def clean(text):
    return text

def describe(text, default=MISSING, names=NAMES):
    with LOCK:
        return LIMIT, names.get(text), Options.unit, clean(text), default is MISSING
"""


@everywhere
def test_what_the_script_put_into_modules(printed, write, place):
    write(HELPERS, "helpers.py")
    source = """
        import helpers, string
        from helpers import describe
        helpers.LIMIT, helpers.Options.unit, string.digits = 7, "km", "01"
        helpers.NAMES["1"] = "one"
        helpers.clean = lambda text: text + "!"
        print(results(lambda line: (*describe(line), string.digits))[0])
    """
    assert printed(source, place) == (7, "one", "km", "1!", True, "01")


def test_a_variable_that_cannot_be_carried_is_refused_even_in_a_small_job(printed, write):
    write(HELPERS, "helpers.py")
    source = """
        import helpers
        helpers.CONNECTION = threading.Lock()
        try:
            Job(lambda offset, line: [(line, helpers.CONNECTION is None)]).run("in.txt")
        except JobError as error:
            print(repr(str(error)))
    """
    assert "helpers.CONNECTION" in printed(source, "beside a thread")


@everywhere
def test_caches_and_dispatch(printed, place):
    source = """
        from functools import cache, cached_property, singledispatch

        @cache
        def token(name):
            return os.urandom(8)

        @cache
        def seen():
            return []

        @singledispatch
        def kind(value):
            return "other"

        kind.register(int, lambda value: "int")
        first = token("a")

        def look(line):
            seen().append(line)
            return token("a") == first, len(seen()), kind(1), kind(line)

        class Lazy(Mapper):
            @cached_property
            def number(self):
                return 5

            def map(self, key, value, context):
                yield key, self.number

        print([results(look), results(Lazy())])
    """
    assert printed(source, place) == [[(True, 1, "int", "other")] * 4, [5] * 4]


@everywhere
def test_only_seeded_generators_repeat(printed, write, place):
    write("import random, numpy\nPLAIN, FAST = random.Random(), numpy.random.default_rng()", "helpers.py")
    source = """
        import helpers, numpy, time
        from random import Random, random
        from numpy.random import RandomState, default_rng, rand

        draws = [random, rand, Random().random, default_rng().random, RandomState().rand]
        draws += [lambda: helpers.PLAIN.random(), lambda: helpers.FAST.random()]
        draws += [Random(1).random, default_rng(1).random, RandomState(1).rand]
        rows = results(lambda line: time.sleep(0.05) or [draw() for draw in draws])
        print([len(set(column)) for column in zip(*rows)])
    """
    assert printed(source, place) == [4] * 7 + [1] * 3


def test_the_scripts_seed_gives_the_same_numbers_everywhere(printed):
    source = """
        import random, numpy
        from random import gauss

        def draws():
            rows = results(lambda line: (random.random(), gauss(0, 1), float(numpy.random.rand())))
            job = Job(None, lambda key, values: [(key, random.random())], partitions=2)
            reduced = job.run("in.txt", workers=0 if sys.argv[1] == "caller" else 2, attempts=1)
            return [number for row in rows for number in row] + [number for _, number in reduced]

        runs = []
        for seed in (1, None, 1, 2):
            if seed:
                random.seed(seed), numpy.random.seed(seed)
            runs.append(draws())
        before = random.getstate()
        results(len)
        print((runs, random.getstate() == before, random.random()))
    """
    outcome, *others = (printed(source, place) for place in ["caller", "fork", "beside a thread"])
    (first, following, again, other), is_left_alone, _ = outcome
    assert others == [outcome] * 2
    assert first == again
    assert len({*first, *following, *other}) == 3 * 16
    assert is_left_alone


def test_a_script_that_hashes_too_is_refused_where_workers_are_no_forks(printed):
    source = """
        wanted = {hash(text) for text in ("2", "3")}
        try:
            print(results(lambda line: hash(line) in wanted))
        except JobError as error:
            print(["script.py:" in str(error), "PYTHONHASHSEED" in str(error)])
    """
    assert printed(source, "caller") == [False, True, True, False]
    assert printed(source, "beside a thread") == [True, True]


def test_new_interpreters_share_a_hash_seed_with_small_jobs_too(printed):
    source = """
        small = Job(lambda offset, line: [(hash("text"), None)]).run("in.txt")
        print(len({*results(lambda line: hash("text")), *dict(small)}))
    """
    assert printed(source, "beside a thread") == 1


@forks
def test_a_replaced_worker_and_a_later_job_are_forks_too(printed):
    source = """
        import numpy
        numpy.ones((200, 200)) @ numpy.ones((200, 200))

        def dying_once(line):
            if not os.path.exists("died"):
                open("died", "w").close()
                os._exit(1)
            return hash("text")

        print([set(results(dying_once)) == {hash("text")} for _ in range(3)])
    """
    assert printed(source, "fork") == [True] * 3


@forks
def test_workers_share_no_file_position_or_connection(printed, write):
    write("import socket\nFILE = open('in.txt', 'rb', buffering=0)", "helpers.py")
    source = """
        import helpers, socket
        results(lambda line: helpers.FILE.read(1))
        position = helpers.FILE.tell()
        connection = socket.socketpair()
        print([position, set(results(lambda line: hasattr(sys.modules["__main__"], "results")))])
    """
    assert printed(source, "fork") == [0, {False}]


def test_what_the_script_printed_appears_once(printed):
    assert printed('print("[1", end=""); results(print); print("]")', "fork") == [1]


@pytest.mark.parametrize("seed", [None, 0, 2**70, "a text", 1.5])
@pytest.mark.parametrize("draws", [0, 1, 2000])
def test_a_used_generator_is_still_known_to_be_seeded(seed, draws):
    generator = random.Random(seed)
    for _ in range(draws):
        generator.random()
    assert (loads(dumps_job(generator)).getstate() == generator.getstate()) == (seed is not None)


def test_a_generator_in_a_value_is_copied_exactly():
    generator = np.random.default_rng()
    assert loads(dumps(generator)).random() == generator.random()


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("size", [None, 10])
def test_a_copied_cache_has_every_kind_of_call(typed, size):
    @lru_cache(size, typed)
    def token(*arguments, **named):
        return {"token": os.urandom(8), "function": token.__name__}

    def calls(function):
        return [function(), function(1), function((1, 2)), function(1.5, "a"), function(1, a=2, b=3), function(a=())]

    expected = calls(token)
    copy = loads(dumps_job(token))
    assert calls(copy) == expected
    assert copy(9) != token(9)


def test_a_cache_that_cannot_be_copied_starts_empty():
    cached = lru_cache(lambda: threading.Lock())
    cached()
    assert loads(dumps_job(cached)).cache_info().currsize == 0


def test_what_cannot_be_copied_is_named(write):
    locks = {"first": [threading.Lock()]}

    class Holder(Mapper):
        def __init__(self):
            self.ready = threading.Event()

        def map(self, key, value, context):
            pass

    for mapper, name in [(lambda offset, line: locks, "variable locks"), (Holder(), "attribute ready of Holder")]:
        with pytest.raises(JobError, match=name):
            Job(mapper).run(write("a"))
