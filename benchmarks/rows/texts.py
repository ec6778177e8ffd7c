"""Counting and sorting texts of many shapes, and under other settings."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.cache import Input
from benchmarks.goals import TWICE, Faster, WithinBudget
from benchmarks.inputs import shapes
from benchmarks.program import COPY, Program, duckdb, job, mrengine, polars
from benchmarks.row import Row, at_sizes
from benchmarks.rows.library import beside_peers
from benchmarks.rows.sort import IN_MEMORY
from benchmarks.rows.wordcount import DUCKDB_SPACES, NATIVE, POLARS_SPACES

TWICE_AS_A_SORT = Faster(2, "polars", "duckdb", "gnu-sort")
LOWER = [
    duckdb("duckdb_wordcount.py", "--only-spaces", "--lower"),
    polars("polars_wordcount.py", "--only-spaces", "--lower"),
]


def words(name: str, sizes: Sequence[Input], ours: Program = NATIVE, ordered: bool = True) -> list[Row]:
    return at_sizes(f"words-{name}", sizes, [ours, DUCKDB_SPACES, POLARS_SPACES, COPY], [TWICE], ordered=ordered)


ROWS = [
    *words("chinese", shapes.CHINESE),
    *words("crlf", shapes.CRLF),
    *words("long-lines", shapes.LONG_LINES),
    *words("short-lines", shapes.SHORT_LINES),
    *words("64-partitions", shapes.CHINESE, job("library_jobs.py", "partitions"), ordered=False),
    *words("portable", shapes.CRLF, replace(NATIVE, env={"MRENGINE_KERNELS": "portable"})),
    *at_sizes("words-lower-accented", shapes.ACCENTED, [job("library_jobs.py", "lower"), *LOWER, COPY], [TWICE]),
    *beside_peers("count-urls", shapes.URLS, job("library_jobs.py", "count-lines"), "count-lines"),
    *at_sizes("sort-urls", shapes.URLS, IN_MEMORY, [TWICE_AS_A_SORT]),
    *at_sizes("sort-logs", shapes.LOGS, IN_MEMORY, [TWICE_AS_A_SORT]),
    *at_sizes("sort-long-lines", shapes.LONG_LINES, IN_MEMORY, [TWICE_AS_A_SORT]),
    *at_sizes("sort-short-lines", shapes.SHORT_LINES, IN_MEMORY, [TWICE_AS_A_SORT]),
    *at_sizes(
        "sort-in-64mb",  # the peers keep all the memory
        shapes.LOGS,
        [mrengine("sort", "--memory", "64MB"), *IN_MEMORY[1:]],
        [TWICE_AS_A_SORT, WithinBudget(64)],
    ),
]
