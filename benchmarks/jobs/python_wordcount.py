"""Word count with a plain generator for a mapper: python_wordcount.py INPUT OUTPUT."""

import sys
from collections.abc import Iterator


def words(offset: int, line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


if __name__ == "__main__":
    # Imported here so that the floor, which loads `words` from this file, does not pay for the engine.
    from engine import Job
    from engine.lib import Sum

    Job(words, Sum()).run(sys.argv[1], sys.argv[2])
