"""Jobs of the library over text: library_jobs.py INPUT OUTPUT NAME. `mrengine run` finds `job` here."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from engine import Job, Pipeline, formats, lib


def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


job = Job(lib.Words(), lib.Sum())
JOBS: dict[str, Callable[[], Pipeline[Any, Any]]] = {
    "words": lambda: job,
    "lower": lambda: Job(lib.Words(lower=True), lib.Sum()),
    "partitions": lambda: Job(lib.Words(), lib.Sum(), partitions=64),
    "count-lines": lambda: Job(lib.ValueAsKey(), lib.Count()),
    "count-statuses": lambda: Job(lib.Fields(4, separator=" "), lib.Count()),
    "top": lambda: job.then(lib.Top(100)),
    "sort-by-value": lambda: job.then(lib.SortByValue(descending=True)),
    "small-groups": lambda: Job(lib.Words(), total),
    "no-reducer": lambda: Job(lib.Words(), output_format=formats.NullOutputFormat()),  # collected, sorted and merged
}

if __name__ == "__main__":
    source, output, name = sys.argv[1:]
    JOBS[name]().run(source, output)
