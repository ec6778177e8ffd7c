"""Word count for `mrengine task`. Each word is marked, so that none is quoted and both sides sort alike."""

from collections.abc import Iterator

from engine import Job


def words(offset: int, line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield "=" + word, 1


def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


job = Job(words, total)
