"""The native matcher against `re`."""

import os
import re
import subprocess
import sys
import warnings
from collections import Counter

import pytest

from engine.patterns import syntax
from engine.patterns._matcher import matcher_of
from tests.patterns.random_patterns import agrees, compare_random

TEXTS = [
    "",
    "a",
    "ab\n",
    "aab ac abcd",
    "é1 ab23 日本語",
    "Kiſs \u212aıss ς",
    'x "a\\"b" [1] y',
    "a" * 70 + "é" * 40 + "b",
]


@pytest.mark.parametrize("first", range(0, 1200, 300))
def test_random_patterns(first):
    outcomes = Counter(map(compare_random, range(first, first + 300)))
    assert outcomes["equal"] > 250


@pytest.mark.parametrize("kind", ["avx2", "portable"])
def test_narrower_kernels(kind):
    command = [sys.executable, "-m", "tests.patterns.random_patterns", "5000", "300"]
    done = subprocess.run(command, env={**os.environ, "MRENGINE_KERNELS": kind}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "source",
    [
        *(r"(?:(a)|(b)|c)*", r"(a|b*)*c?", r"(?:(a)b|ac)*", r"(a?){2,}?b", r"|a", r"\B", r"(?m)^|$", r"(?<=.{2})\d+"),
        *(r"(?i)kiss|σ", r'"((?:[^"\\]|\\.)*)"', r"\[(.*?)\] (.*?)$", r"(\w)\1", r"(a)?(?(1)b|c)", r"(?>a+)a|.{33,}"),
        *(r"\w+ology|é{2,35}?b", r"(?=(a+))a", r"(?!(a)c)(\w)", r"[^\W\d]++\d", rb"[\x80-\xc3]+."),
    ],
)
def test_corners(source):
    pattern = re.compile(source)
    assert all(agrees(pattern, matcher_of(pattern), text) for text in TEXTS)


@pytest.mark.parametrize("source", [r"\w+", r"\d", r"\s", r"(?i)[a-zσ]"])
def test_classes_have_the_running_pythons_characters(source):
    pattern = re.compile(source)
    assert agrees(pattern, matcher_of(pattern), "".join(map(chr, [*range(0x3100), *range(0x11F00, 0x12000), 0x10FFFF])))


@pytest.mark.parametrize("source", [r"(?i)(.)\1", rb"(?L)\w", r"(?a:\W)", r"(?:ab)*+", r"(a(?(1)b))", "a|b" * 1000])
def test_what_has_no_exact_translation_is_left_to_re(source):
    assert matcher_of(re.compile(source)) is None


@pytest.mark.parametrize(("source", "text"), [(r"(a+)+b", b"a" * 60), (r"(?:a|bc)*d", b"a" * 1_000_000)], ids=len)
def test_it_gives_up_rather_than_take_much_time_or_stack(source, text):
    assert matcher_of(re.compile(source)).find(text) is None


def test_long_runs_and_many_matches_are_no_reason_to_give_up():
    assert matcher_of(re.compile(r"\w+ology")).find(b"a" * 3_000_000) == []
    assert len(matcher_of(re.compile(r"(?:a|bc)+?")).find(b"a" * 50_000)) == 50_000


def test_a_patterns_warning_is_not_repeated():
    with pytest.warns(FutureWarning):
        pattern = re.compile("[[x]y")
    with warnings.catch_warnings(action="error"):
        assert matcher_of(pattern) is not None


def test_what_is_taken_from_the_private_parts_of_re():
    pattern = re.compile(r"(?P<name>x)(y) *", re.VERBOSE)
    nodes = syntax.parse(pattern)
    assert [node[0].name for node in nodes] == ["SUBPATTERN", "MAX_REPEAT"]
    assert nodes[1][1][:2] == (0, syntax.UNBOUNDED)
    assert syntax.compile_node(nodes[0][1][3][0], re.IGNORECASE).findall("xXy") == ["x", "X"]
    assert syntax.parse_template(pattern, r"\2\g<name>\n-\g<0>") == (2, 1, "\n-", 0)
