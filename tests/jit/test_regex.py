"""`re` in compiled code."""

import random
import re
import textwrap

import pytest

from tests.jit.comparison import calls_of_python, compare, load
from tests.patterns.random_patterns import random_pattern, random_text

PRELUDE = r"""
import re
from re import findall
WORD = re.compile(r"\w+")
PAIR = re.compile(r"(?P<name>\w+)=(?P<value>\d+)?(;)?")
TWICE = re.compile(r"(?i)(?P<letter>\w)\1")
PATTERNS = [re.compile("x+"), PAIR, WORD]
search_word = WORD.search

def first_pair(line):
    if line:
        return PAIR.search(line)
    return None

def doubled(match):
    return match.group() * 2
"""
LINES = ["a=1; bb=22", "", "é=٣ żółć=7;", "no pairs, Aa", "x= xx=\\1", "😀 k=5\ud800"]


def mapper_of(body, **names):
    """Lists cannot be keys, so all that the body yields becomes the value."""
    body = re.sub(r"yield (.+)", r"yield key, (\1)", body)
    source = f"{PRELUDE}\ndef mapper(key, line):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
    return lambda: [load(source, f"<regex {hash(source)}>", names)["mapper"]]


NATIVE = [
    r"yield WORD.findall(line), (PAIR.findall(line), findall(r'(\w)=', line), WORD.findall(line, 1, 6))",
    r"yield bool(WORD.match(line)), (WORD.fullmatch(line) is None, not re.search('A', line, re.I | re.M))",
    r"yield re.split(r'(=)|;', line), (re.split(r'\W*', line, maxsplit=2), WORD.split(line))",
    r"yield re.sub(r'\s*', 'é', line), (PAIR.subn(r'\g<value>\n\1\3', line, count=1), WORD.sub(str(key), line))",
    r"yield WORD.sub(doubled, line), re.subn(r'\d|$', lambda m: f'<{m.start()}>', line)",
    r"yield [(m.span(), m[1], m.end('value'), m.lastindex, m.lastgroup) for m in PAIR.finditer(line)], 1",
    r"yield sum(1 for _ in re.finditer('', line, flags=re.S)), any(each.match(line) for each in PATTERNS)",
    r"yield re.compile('[a-z]+').findall(line), (m.group() if (m := search_word(line, pos=2)) else None)",
    """
    match = first_pair(line)
    if match is not None:
        name, value, end = match.groups()
        yield match.group(0, "name"), (name, value, end, match.groups(""), match.groupdict(0)["value"])
    """,
    """
    match = PAIR.match(line) or WORD.search(line)
    yield match and match.start(), match.group() if match else None
    """,
    """
    last = None
    for word in line.split():
        last = WORD.search(word) or last
    if last:
        yield last[0], last.span()
    """,
    """
    try:
        yield PAIR.match(line).group(1 + 1), 1
    except AttributeError:
        yield "none", 0
    try:
        yield PAIR.match(line)[2], 1
    except TypeError:
        yield "none", 0
    """,
]
WITH_PYTHONS_HELP = [
    r"yield [re.sub(p, '-', line, flags=re.I) for p in ('a+', WORD.pattern)], re.split(re.escape(line[:2]), line)",
    r"yield [m.span() for m in re.finditer(f'.{{{key}}}', line, key % 2 * 2)], re.findall(PATTERNS[key % 3], line)",
    r"yield [(m.span(), m.groupdict(), m.lastgroup, m['letter']) for m in TWICE.finditer(line)], TWICE.sub('', line)",
    r"yield [m.expand(r'\1') + m.string for m in PAIR.finditer(line)], [m.end() for m in list(WORD.finditer(line))]",
    r"m = WORD.search(line); yield str(m), (m == m, isinstance(m, re.Match))",
    r"yield re.findall(line[:1], line), (WORD.findall(line, 4, 2), WORD.split(line, -1), PAIR.sub(line[-2:], line))",
    """
    for index in 0, 9, "nobody", -1, True, 1.0:
        try:
            yield PAIR.search("a=" + line).group(index), 1
        except IndexError:
            yield "no such group", 0
    """,
    """
    for text in line, b"a", None, key:
        try:
            yield WORD.match(text) is None, WORD.sub("", text)
        except TypeError:
            yield "no text", 0
    """,
]


@pytest.mark.parametrize("body", NATIVE)
def test_these_need_no_python(body):
    compiled, reasons = compare(mapper_of(body), list(enumerate(LINES)))
    assert (compiled, calls_of_python(mapper_of(body)(), LINES)) == (len(LINES), 0), reasons


@pytest.mark.parametrize("body", WITH_PYTHONS_HELP)
def test_the_rest_is_asked_of_re(body):
    compiled, reasons = compare(mapper_of(body), list(enumerate(LINES)))
    assert compiled == len(LINES), reasons


@pytest.mark.parametrize(
    "call",
    [
        "re.match('(', line)",
        "WORD.match()",
        "WORD.sub(r'\\2', line)",
        "WORD.sub(lambda m: 1, line)",
        "WORD.sub(re, line)",
    ],
)
def test_mistakes_raise_as_in_the_interpreter(call):
    assert compare(mapper_of(f"yield {call} if key else 0"), [(0, "a"), (1, "b")])[0] == 1


def test_bytes():
    body = (
        r"yield re.findall(rb'[\x80-\xff]+|=', line), (re.sub(rb'(\w)', rb'\1.', line), re.search(rb'$', line).end())"
    )
    lines = [line.encode(errors="replace") for line in LINES]
    assert compare(mapper_of(body), list(enumerate(lines)))[0] == len(lines)


def test_a_record_that_takes_too_long_or_has_too_many_matches_is_interpreted():
    body = r"yield bool(re.match(r'(a+)+b|a*c', line)), len(re.findall('x', line)) + len(re.sub('y', line, line))"
    assert compare(mapper_of(body), list(enumerate(["aab", "a" * 20 + "c", "x" * 50_000, "y" * 2000])))[0] == 1


def compare_random(seed):
    """Every operation, on a random pattern. Returns how many of the 12 records ran compiled."""
    rng = random.Random(seed)
    pattern = random_pattern(rng, may_be_bytes=False)
    group, most = rng.randint(0, pattern.groups), rng.randrange(3)
    window = "".join(f", {rng.randrange(-1, 9)}" for _ in range(rng.randrange(3)))
    body = f"""
    yield P.findall(line{window}), (P.split(line, {most}), P.subn(r"é\\g<{group}>", line, {most}))
    yield [m.span({group}) for m in P.finditer(line{window})], P.sub(lambda m: m[{group}] or "", line)
    m = P.{rng.choice(["match", "search", "fullmatch"])}(line{window})
    if m:
        yield m.groups(), (m.start(), m.lastindex)
    """
    return compare(mapper_of(body, P=pattern), [(key, random_text(rng)) for key in range(12)])[0]


def test_random_patterns():
    assert sum(map(compare_random, range(40))) > 400
