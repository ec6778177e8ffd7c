"""Jobs over tables that map a batch at a time: batches.py INPUT OUTPUT JOB."""

import sys
from collections.abc import Iterator
from typing import Any

from engine import Batch, BatchMapper, Context, Job
from engine.formats import CsvInputFormat
from engine.lib import Sum

Pairs = Iterator[tuple[Any, Any]]


class Late(BatchMapper):
    def map_batch(self, batch: Batch, context: Context) -> Pairs:
        yield (batch["year"], batch["month"], batch["day"]), (1, batch["dep_delay"].filled(0) > 15)


class Distance(BatchMapper):
    def map_batch(self, batch: Batch, context: Context) -> Pairs:
        yield batch["dest"], batch["distance"]


class Spent(BatchMapper):
    def map_batch(self, batch: Batch, context: Context) -> Pairs:
        yield batch["customer"], (batch["cents"], 1)


JOBS: dict[str, tuple[BatchMapper, dict[str, type]]] = {
    "late": (Late(), {"year": int, "month": int, "day": int, "dep_delay": int}),
    "distance": (Distance(), {"dest": str, "distance": int}),
    "spent": (Spent(), {"customer": str, "cents": int}),
}

source, output, name = sys.argv[1:]
mapper, columns = JOBS[name]
Job(mapper, Sum(), input_format=CsvInputFormat(columns=columns)).run(source, output)
