"""All cores against one, on a machine of two."""

from dataclasses import replace

from benchmarks import inputs
from benchmarks.cache import Input
from benchmarks.goals import Faster
from benchmarks.inputs import shapes
from benchmarks.program import Program, duckdb, gnu_sort, job, mrengine
from benchmarks.row import Row
from benchmarks.rows.wordcount import COUNTER, NATIVE, PYTHON


def row(name: str, source: Input, ours: Program, reference: Program) -> Row:
    one_core = replace(ours, name="one-core", argv=("taskset", "--cpu-list", "0", *ours.argv))
    return Row(f"scaling-{name}", source, [ours, one_core], [Faster(1.8, "one-core")], reference)


ROWS = [
    row("wordcount", inputs.SOURCE, NATIVE, COUNTER),
    row("sort", inputs.SOURCE, mrengine("sort"), gnu_sort()),
    row("table", shapes.EVENTS.large, job("events.py", "int-keys"), duckdb("duckdb_events.py", "int-keys")),
    row("python", inputs.PROSE, PYTHON, COUNTER),
]
