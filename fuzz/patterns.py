"""The matcher of regular expressions: whatever pattern it takes, it finds in any text what `re` finds."""

import re
import warnings

from engine.patterns._matcher import matcher_of
from fuzz.harness import run
from tests.patterns.random_patterns import agrees

_MAX_PATTERN_BYTES = 40
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE


def test_one_input(data: bytes) -> None:
    """The input is a byte of flags, a pattern, a zero byte and a text."""
    source, _, text = data[1:].partition(b"\0")
    # `re` cannot be stopped on a large count of turns that match nothing.
    if not data or len(source) > _MAX_PATTERN_BYTES or re.search(rb"\d{3}", source):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            pattern = re.compile(source if data[0] & 1 else source.decode(errors="surrogateescape"), data[0] & _FLAGS)
    except (re.error, ValueError):
        return
    if (matcher := matcher_of(pattern)) is not None:
        agrees(pattern, matcher, text if data[0] & 1 else text.decode(errors="surrogateescape"))


if __name__ == "__main__":
    run(test_one_input)
