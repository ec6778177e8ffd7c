"""Word count on mrjob's local runner."""

from collections import Counter
from collections.abc import Iterator

from mrjob.job import MRJob
from mrjob.protocol import RawProtocol


class WordCount(MRJob):  # type: ignore[misc]  # mrjob has no annotations
    # Raw text is quicker than the default JSON, and leaves the keys in their own order.
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RawProtocol

    # Counting inside the mapper is far quicker than a combiner, which costs a sort and a process.
    def mapper_init(self) -> None:
        self.counts: Counter[str] = Counter()

    def mapper(self, _: None, line: str) -> None:
        self.counts.update(line.split())

    def mapper_final(self) -> Iterator[tuple[str, str]]:
        for word, count in self.counts.items():
            yield word, str(count)

    def reducer(self, word: str, counts: Iterator[str]) -> Iterator[tuple[str, str]]:
        yield word, str(sum(map(int, counts)))


if __name__ == "__main__":
    WordCount.run()
