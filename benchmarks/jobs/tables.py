"""Jobs over tables that map a record at a time, or natively: tables.py INPUT OUTPUT JOB."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from engine import Job
from engine.formats import CsvInputFormat, DelimitedInputFormat
from engine.lib import Fields, Sum

Pairs = Iterator[tuple[Any, Any]]
SOURCE, OUTPUT, NAME = sys.argv[1:]
FORMAT = DelimitedInputFormat if SOURCE.endswith(".tsv") else CsvInputFormat


def late_by_split(offset: int, line: str) -> Pairs:
    if offset:
        fields = line.split(",")
        delay = fields[5]
        yield (int(fields[0]), int(fields[1]), int(fields[2])), (1, delay != "NA" and int(delay) > 15)


def late_by_columns(offset: int, row: tuple[int, int, int, int | None]) -> Pairs:
    year, month, day, delay = row
    yield (year, month, day), (1, delay is not None and delay > 15)


def distance_by_split(offset: int, line: str) -> Pairs:
    if offset:
        fields = line.split(",")
        yield fields[13], int(fields[15])


def distance_by_columns(offset: int, row: tuple[str, int]) -> Pairs:
    yield row


DAYS = {"year": int, "month": int, "day": int, "dep_delay": int}
DISTANCES = {"dest": str, "distance": int}
JOBS: dict[str, Callable[[], Job[Any, Any]]] = {
    "late-split": lambda: Job(late_by_split, Sum()),
    "late-columns": lambda: Job(late_by_columns, Sum(), input_format=FORMAT(columns=DAYS)),
    "distance-split": lambda: Job(distance_by_split, Sum()),
    "distance-columns": lambda: Job(distance_by_columns, Sum(), input_format=FORMAT(columns=DISTANCES)),
    "distance-fields": lambda: Job(Fields("dest", "distance"), Sum(), input_format=FORMAT(columns=DISTANCES)),
}

JOBS[NAME]().run(SOURCE, OUTPUT)
