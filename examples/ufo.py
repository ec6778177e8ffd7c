"""Four reports on UFO sightings: a TSV of sighted date, reported date, location, shape, duration and description.

python examples/generate.py ufo > ufo.tsv
mrengine run examples/ufo.py ufo.tsv -p report=states
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

from engine import Context, Job, Mapper, chain
from engine.lib import Sum

FIELDS = ["sighted", "reported", "location", "shape", "duration", "description"]
DURATION = re.compile(r"(?<![\d./])(\d+(?:\.\d+)?)(?: ?- ?(\d+(?:\.\d+)?))? ?(sec|min|hour|hr)", re.IGNORECASE)
SECONDS = {"sec": 1, "min": 60, "hour": 3600, "hr": 3600}


class Lines(Enum):
    BAD_LINES = auto()
    TOO_MANY_TABS = auto()
    TOO_FEW_TABS = auto()


def summarize(offset: int, line: str) -> Iterator[tuple[str, int]]:
    yield "total", 1
    if len(row := line.split("\t")) != len(FIELDS):
        yield "bad lines", 1
    else:
        yield from ((name, 1) for name, field in zip(FIELDS, row, strict=True) if field.strip())


def validate(offset: int, line: str, context: Context) -> Iterator[tuple[int, list[str]]]:
    if len(row := line.split("\t")) == len(FIELDS):
        yield offset, [field.strip() for field in row]
        return
    context.increment(Lines.BAD_LINES)
    context.increment(Lines.TOO_MANY_TABS if len(row) > len(FIELDS) else Lines.TOO_FEW_TABS)
    if (bad := context.counter(Lines.BAD_LINES)) % 10 == 0:
        context.set_status(f"{bad} bad lines so far")
        print(f"Bad line {bad} is at byte {offset}, with {len(row)} fields: {line[:60]!r}")


def shape(offset: int, row: list[str]) -> Iterator[tuple[str, int]]:
    if row[3]:
        yield row[3].lower(), 1


def duration(offset: int, row: list[str]) -> Iterator[tuple[str, float]]:
    """In seconds. A range such as `5-10 seconds` counts as its middle."""
    if row[3] and (match := DURATION.search(row[4])):
        low, high, unit = match.groups()
        yield row[3].lower(), (float(low) + float(high or low)) / 2 * SECONDS[unit.lower()]


def min_max_mean(shape: str, durations: Iterator[float]) -> Iterator[tuple[str, tuple[float, float, float]]]:
    seconds = list(durations)
    yield shape, (min(seconds), max(seconds), round(sum(seconds) / len(seconds), 1))


class State(Mapper[int, list[str], str, int]):
    def setup(self, context: Context) -> None:
        self.names = dict(line.split("\t") for line in context.file("us_states.tsv").read_text().splitlines())

    def map(self, key: int, value: list[str], context: Context) -> Iterator[tuple[str, int]]:
        code = re.search(r"\b[A-Za-z]{2}$", value[2])
        yield self.names.get(code[0].upper(), "Other") if code else "Other", 1


def job(report: Literal["summary", "shapes", "durations", "states"] = "states") -> Job[str, Any]:
    reports: dict[str, Job[str, Any]] = {
        "summary": Job(summarize, Sum()),
        "shapes": Job(chain(validate, shape), Sum()),
        "durations": Job(chain(validate, duration), min_max_mean),
        "states": Job(chain(validate, State()), Sum(), files=Path(__file__).with_name("us_states.tsv")),
    }
    return reports[report]
