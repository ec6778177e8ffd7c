"""Random patterns and texts, and the comparison of the native matcher with `re`.

`python -m tests.patterns.random_patterns FIRST COUNT` tries that many patterns.
"""

import random
import re
import sys
import warnings
from collections import Counter
from itertools import accumulate

from engine.patterns._matcher import matcher_of

CHARACTERS = [*"aaabbbc  1_-\nAKs", *"éÉſ\u212aıσς٣\xa0\x1c日😀\ud800\0"]
SETS = [
    r".",
    r".",
    r"\w",
    r"\W",
    r"\d",
    r"\D",
    r"\s",
    r"\S",
    r"[ab]",
    r"[^a]",
    r"[^ab\n]",
    r"[a-c1]",
    r"[^\W\d]",
    r"[\s\S]",
    r"[é-ü]",
    r"[^é]",
    r"[A-Z_]",
    r"[\x80-\xc4]",
    r"[\w-]",
]
ANCHORS = [r"^", r"$", r"\b", r"\B", r"\A", r"\Z"]
REPEATS = ["*", "*", "+", "+", "?", "?", "{2}", "{0}", "{1}", "{,2}", "{1,2}", "{2,}", "{2,3}", "{,40}"]
FLAGS = [0, 0, 0, 0, re.I, re.M, re.S, re.A, re.I | re.A, re.I | re.M | re.S]


def _piece(rng, depth):
    roll = rng.random()
    if roll < 0.08:
        return rng.choice(ANCHORS)
    if roll < 0.11:
        return f"(?<{rng.choice('=!')}{rng.choice([*SETS, 'ab', '(a|.)', 'é.'])})"
    if roll < 0.14:
        return rng.choice([r"\1", r"\2", "(?(1)a|b)", "(?(2).)"])
    if roll < 0.42:
        atom = re.escape(rng.choice(CHARACTERS[: rng.choice([7, 99])]))
    elif roll < 0.7 or not depth:
        atom = rng.choice(SETS)
    else:
        opening = rng.choice(["", "", "", "", "?:", "?:", "?:", "?=", "?!", "?>", "?i:", "?-i:", "?s:", "?a:"])
        atom = f"({opening}{_branches(rng, depth - 1)})"
    return atom + (rng.choice(REPEATS) + rng.choice(["", "", "", "", "?", "?", "+"]) if rng.random() < 0.45 else "")


def _branches(rng, depth):
    sizes = rng.choices([0, 1, 1, 1, 2, 2, 2, 3, 4], k=rng.choice([1, 1, 1, 2, 3]))
    return "|".join("".join(_piece(rng, depth) for _ in range(size)) for size in sizes)


def random_pattern(rng, may_be_bytes=True):
    while True:
        source = _branches(rng, rng.choice([0, 1, 2, 2]))
        try:
            with warnings.catch_warnings(action="ignore"):
                return re.compile(
                    encoded(source) if may_be_bytes and rng.random() < 0.15 else source, rng.choice(FLAGS)
                )
        except re.error:
            pass


def random_text(rng, longest=10):
    return "".join(rng.choices(CHARACTERS[: rng.choice([4, 7, 16, 99])], k=rng.randrange(longest)))


def encoded(text):
    return text if isinstance(text, bytes) else text.encode(errors="surrogatepass")


def agrees(pattern, matcher, text):
    """Asserts that the matcher finds what `re` does. Returns false if it gave up, and so `re` was not tried."""
    text = text if isinstance(pattern.pattern, str) else encoded(text)
    places = [*accumulate((len(encoded(text[i : i + 1])) for i in range(len(text))), initial=0), -1]
    for where, find in enumerate([pattern.finditer, pattern.match, pattern.fullmatch]):
        found = matcher.find(encoded(text), where)
        if found is None:
            return False
        matches = filter(None, [find(text)] if where else find(text))
        expected = [([(places[start], places[end]) for start, end in match.regs], match.lastindex) for match in matches]
        assert found == expected, (pattern, text, where, found, expected)
    return True


def compare_random(seed):
    rng = random.Random(seed)
    pattern = random_pattern(rng)
    if (matcher := matcher_of(pattern)) is None:
        return "left to re"
    # Long texts cross the matcher's blocks. Under nested repeats they would take `re` too long.
    is_flat = not re.search(rb"\)[*+{]", encoded(pattern.pattern))
    texts = [random_text(rng, 90 if is_flat and i > 8 else 10) for i in range(12)]
    return "equal" if all(agrees(pattern, matcher, text) for text in texts) else "gave up"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    totals = Counter()
    for seed in range(first, first + count):
        try:
            totals[compare_random(seed)] += 1
        except AssertionError as error:
            totals["unequal"] += 1
            print(seed, ascii(error.args), flush=True)
    print(dict(totals))
    sys.exit(totals["unequal"] > 0)
