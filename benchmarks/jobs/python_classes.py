"""Failed requests by section, with a class for each role: python_classes.py INPUT OUTPUT."""

import sys
from collections.abc import Iterable, Iterator

from engine import Context, Job, Mapper, Reducer


class Failures(Mapper[int, str, str, int]):
    def __init__(self, least: str = "400") -> None:
        self.least = least

    def map(self, key: int, value: str, context: Context) -> Iterator[tuple[str, int]]:
        _, _, _, path, status = value.split(" ")
        if status >= self.least:
            yield path.split("/")[2], 1


class Total(Reducer[str, int, str, int]):
    def reduce(self, key: str, values: Iterable[int], context: Context) -> Iterator[tuple[str, int]]:
        yield key, sum(values)


if __name__ == "__main__":
    Job(Failures(), Total(), combiner=Total()).run(sys.argv[1], sys.argv[2])
