"""Frequent word sequences, in two stages: find and count them, and then prune the rare ones.

python examples/generate.py prose > prose.txt
mrengine run examples/ngrams.py prose.txt -p start=the -p least=20
"""

from collections.abc import Iterator

from engine import Context, Job, Mapper, Pipeline
from engine.formats import ParagraphInputFormat
from engine.lib import Sum


class Find(Mapper[int, str, str, int]):
    def __init__(self, n: int, start: str) -> None:
        self.n, self.start = n, start.lower().split()

    def map(self, key: int, value: str, context: Context) -> Iterator[tuple[str, int]]:
        words = value.lower().split()
        for i in range(len(words)):
            if words[i : i + len(self.start)] != self.start:
                continue
            if i + self.n <= len(words):
                yield " ".join(words[i : i + self.n]), 1
            else:
                context.increment("NGrams", "partial")


def job(n: int = 3, start: str = "", least: int = 2) -> Pipeline[str, int]:
    def prune(gram: str, count: int) -> Iterator[tuple[str, int]]:
        if count >= least:
            yield gram, count

    return Job(Find(n, start), Sum(), input_format=ParagraphInputFormat()).then(Job(prune, map_only=True))
