"""`mrengine run`, and the job files that it shares with `mrengine task`."""

import sys
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Literal

import pytest

from engine import JobError
from engine.cli.job_file import load_job
from engine.cli.parameters import arguments_for
from tests.support import mrengine

JOB = """
from __future__ import annotations
from dataclasses import dataclass
from engine import Job
from sibling import shout

print("loading")

@dataclass
class Seen:
    times: int

def job(least: int, loud: bool = False):
    def words(offset, line):
        for word in line.split():
            yield shout(word) if loud else word, Seen(1)

    def total(word, values):
        if (count := sum(value.times for value in values if isinstance(value, Seen))) >= least:
            yield word, count

    return Job(words, total)

if __name__ == "__main__":
    raise SystemExit("not a script")
"""


@pytest.mark.parametrize("workers", [0, 2])
def test_runs_a_file_with_classes_siblings_and_parameters(write, workers):
    write("shout = lambda word: word.upper()", "jobs/sibling.py")
    options = ["-p", "least=2", "-p", "loud=yes", "--workers", workers, "--split-size", 4]
    done = mrengine("run", write(JOB, "jobs/count.py"), write("a b\nA c\nb\n"), *options)
    assert done.stdout == b"A\t2\nB\t2\n", done.stderr
    assert b"loading" in done.stderr


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("x = 1\ndef job(:\n", [], r"j.py, line 2: SyntaxError"),
        ("\n\nimport nothing_by_this_name\n", [], r"j.py, line 3: ModuleNotFoundError.*\n +import nothing"),
        ("def f():\n    return 1 / 0\n\ndef job():\n    f()\n", [], r"j.py, line 2: ZeroDivisionError"),
        ("from engine import Job\njob = Job(5)\n", [], r"j.py, line 2: the mapper must be"),
        ("import sys\nsys.exit(0)\n", [], r"line 2: SystemExit"),
        ("x = 1\n", [], "defines no `job`"),
        ("def job(): pass\n", [], "must be a Job .* gave None"),
        ("from engine import Job\njob = Job()\n", ["n=1"], "takes no parameters"),
        ("def job(n: int): pass\n", [], r"needs -p n=\.\.\."),
        ("def job(n: int): pass\n", ["m=1"], "no parameter 'm'; it has n"),
        ("def job(n: int): pass\n", ["n=1.5"], "n takes a value of type int, not '1.5'"),
        ("def job(n=True): pass\n", ["n=maybe"], "true or false"),
        ("def job(n=1): pass\n", ["n"], "NAME=VALUE"),
    ],
)
def test_a_mistake_is_one_message(write, monkeypatch, source, settings, message):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(JobError, match=message):
        load_job(str(write(source, "j.py")), settings)


def test_the_command_shows_no_traceback(write):
    done = mrengine("run", write("\nundefined\n", "j.py"), write("a"))
    assert done.returncode == 1
    assert b"j.py, line 2: NameError" in done.stderr
    assert b"Traceback" not in done.stderr


class Color(Enum):
    RED = 1


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, "a=b", "a=b"),
        (float, "1", 1.0),
        (bool, "False", False),
        (Path, "a/b", Path("a/b")),
        (Decimal, "1.50", Decimal("1.50")),
        (date, "2004-03-25", date(2004, 3, 25)),
        (Color, "RED", Color.RED),
        (Literal[1, "a"], "1", 1),
        (int | None, "3", 3),
        (int | None, "None", None),
        (str | int, "3", 3),
        (list[int], "1,2", [1, 2]),
        (tuple[str, float], "a,2", ("a", 2.0)),
        ("int", "3", 3),
    ],
)
def test_parameters_get_their_types(kind, text, value):
    def job(first=0, /, *, the_value: kind): ...

    arguments = arguments_for(job, [f"the-value={text}", "first=4"])
    assert repr((arguments.args, arguments.kwargs)) == repr(((4,), {"the_value": value}))
