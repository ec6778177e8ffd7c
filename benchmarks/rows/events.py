"""A table of events with each kind of key, through each kind of mapper."""

import sys
from dataclasses import replace

from benchmarks.goals import TWICE, AtMost
from benchmarks.inputs import shapes
from benchmarks.inputs.sizes import Sizes
from benchmarks.program import COPY, HERE, Program, duckdb, job, polars
from benchmarks.row import Row, at_sizes


def all_three(name: str) -> list[Program]:
    programs = [job("events.py", name), duckdb("duckdb_events.py", name), polars("polars_events.py", name)]
    return [replace(program, side=shapes.SHOP_NAMES) for program in programs] if name == "join" else programs


def native(name: str, sizes: Sizes = shapes.EVENTS, title: str = "") -> list[Row]:
    return at_sizes(f"events-{title or name}", sizes, [*all_three(name), COPY], [TWICE], all_peers=True)


def python(name: str) -> list[Row]:
    alone = (sys.executable, str(HERE / "floors/event_code_alone.py"), "{input}", "{cores}", name)
    floors = [Program("code-alone", alone, answers=False), job("events.py", f"{name}-shuffle").as_floor("shuffle")]
    ours, *peers = all_three(name)
    programs = [ours.interpreted(), *peers, *floors]
    return at_sizes(f"python-{name}", shapes.EVENTS, programs, [AtMost(1.25, "code-alone", "shuffle")])


NATIVE = [
    "int-keys",
    "float-keys",
    "tuple-keys",
    "distinct-keys",
    "float-values",
    "distinct",
    "map-only",
    "sort-values",
]

ROWS = [
    *(row for name in [*NATIVE, "batch"] for row in native(name)),
    *native("by-region", shapes.QUOTED_EVENTS, "quoted"),
    *(row for name in ["chain", "pickled", "secondary-sort", "join"] for row in python(name)),
]
