"""For each day: the flights, those that left more than 15 minutes late, and their percentage.

python examples/generate.py flights > flights.csv
mrengine run examples/flights.py flights.csv
"""

from collections.abc import Iterator

from engine import Job
from engine.formats import CsvInputFormat
from engine.lib import Sum

Day = tuple[int, int, int]


def late(offset: int, row: tuple[int, int, int, int | None]) -> Iterator[tuple[Day, tuple[int, int]]]:
    year, month, day, delay = row  # a cancelled flight has no delay
    yield (year, month, day), (1, int(delay is not None and delay > 15))


def share(day: Day, counts: Iterator[tuple[int, int]]) -> Iterator[tuple[Day, tuple[int, int, float]]]:
    flights, delayed = map(sum, zip(*counts, strict=True))
    yield day, (flights, delayed, round(100 * delayed / flights, 1))


table = CsvInputFormat(columns={"Year": int, "Month": int, "DayofMonth": int, "DepDelay": int})
job = Job(late, share, combiner=Sum(), input_format=table)
