"""Mappers as people write them, which the engine compiles: plain_python.py INPUT OUTPUT JOB [python-reducer]."""

import re
import string
import sys
from collections.abc import Iterator
from typing import Any

from engine import Job
from engine.lib import Sum

Pairs = Iterator[tuple[Any, Any]]
REQUEST = re.compile(r'"GET (\S+) HTTP/1\.[01]" 200 (\d+)')


def words(offset: int, line: str) -> Pairs:
    for word in line.split():
        yield word, 1


def clean_words(offset: int, line: str) -> Pairs:
    for word in line.split():
        word = word.lower().strip(string.punctuation)
        if word:
            yield word, 1


def delays(offset: int, line: str) -> Pairs:
    fields = line.split(",")
    try:
        delay = int(fields[5])
    except ValueError:
        return
    yield (int(fields[0]), int(fields[1]), int(fields[2])), (delay, 1)


def page_bytes(offset: int, line: str) -> Pairs:
    fields = line.split(" ")
    if fields[8] == "200":
        yield fields[6], int(fields[9])


def pattern(offset: int, line: str) -> Pairs:
    match = REQUEST.search(line)
    if match:
        yield match.group(1), int(match.group(2))


def all_returned(offset: int, line: str) -> Pairs:
    """The worst case: it compiles, and then every record overflows 64 bits and goes back to the interpreter."""
    for word in line.split():
        yield word, 1
    yield "", (offset + 2**62) * 4 % 2


def total(key: Any, values: Iterator[int]) -> Pairs:
    yield key, sum(values)


def total_and_count(key: Any, values: Iterator[tuple[int, int]]) -> Pairs:
    total = count = 0
    for delay, flights in values:
        total += delay
        count += flights
    yield key, (total, count)


mapper = globals()[sys.argv[3].replace("-", "_")]
python_reducer = total_and_count if mapper is delays else total
Job(mapper, python_reducer if sys.argv[4:] == ["python-reducer"] else Sum()).run(sys.argv[1], sys.argv[2])
