"""The jobs of rows/library.py: library_jobs.py INPUT OUTPUT NAME."""

import sys
from collections.abc import Iterator
from typing import Any

from engine import Input, Job, Pipeline, chain, formats, lib


def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


def long_haul(offset: int, row: tuple[str, str, int]) -> Iterator[tuple[int, tuple[str, str, int]]]:
    if row[2] > 1000:
        yield offset, row


def route(offset: int, row: tuple[str, str, int]) -> Iterator[tuple[str, int]]:
    yield f"{row[0]}-{row[1]}", 1


def owner(offset: int, row: tuple[str, int, str]) -> Iterator[tuple[str, tuple[int, str]]]:
    if row[1] == 1:
        yield row[0], (0, row[2])


def flight(offset: int, row: tuple[str, str]) -> Iterator[tuple[str, tuple[int, str]]]:
    yield row[0], (1, row[1])


def with_owner(plane: str, records: Iterator[tuple[int, str]]) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each flight of a plane in order of time, with the first by name of the carriers that flew it in January."""
    kind, carrier = next(records)
    if kind == 0:
        for kind, hour in records:
            if kind:
                yield plane, (carrier, hour)


def table(**columns: type) -> Any:
    return formats.CsvInputFormat(columns=columns)


def main(source: Any, output: str, name: str) -> None:
    job: Pipeline[Any, Any] = Job(lib.Words(), lib.Sum())
    match name:
        case "top":
            job = job.then(lib.Top(100))
        case "sort-by-value":
            job = job.then(lib.SortByValue(descending=True))
        case "small-groups":
            job = Job(lib.Words(), total)
        case "no-reducer":  # the same pairs collected, sorted and merged
            job = Job(lib.Words(), output_format=formats.NullOutputFormat())
        case "distinct":
            job = Job(
                lib.Fields("dest", "tailnum"), lib.Distinct(count=True), input_format=table(dest=str, tailnum=str)
            )
        case "map-only":
            job = Job(lib.Fields("tailnum", "distance"), map_only=True, input_format=table(tailnum=str, distance=int))
        case "chain":
            job = Job(chain(long_haul, route), lib.Sum(), input_format=table(origin=str, dest=str, distance=int))
        case "join":
            job = Job(None, with_owner, sort_values=True, parallel_reduce=True)
            source = [
                Input(source, table(tailnum=str, month=int, carrier=str), owner),
                Input(source, table(tailnum=str, time_hour=str), flight),
            ]
    job.run(source, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
