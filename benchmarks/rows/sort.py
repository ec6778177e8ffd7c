"""Sorting lines by their bytes, in memory and within a budget."""

from benchmarks import inputs
from benchmarks.goals import AtMost, Faster, WithinBudget
from benchmarks.program import COPY, duckdb, gnu_sort, hadoop, mrengine, polars
from benchmarks.row import Row, tenth

GNU_SORT = gnu_sort()
IN_MEMORY = [mrengine("sort"), polars("polars_sort.py"), duckdb("duckdb_sort.py"), GNU_SORT, COPY]
IN_MEMORY_GOALS = [Faster(1.5, "polars", "duckdb", "gnu-sort")]
OURS_256MB = mrengine("sort", "--memory", "256MB")
BUDGETED = [OURS_256MB, gnu_sort("256M")]
BUDGETED_GOALS = [Faster(2, "gnu-sort"), WithinBudget(256)]

ROWS = [
    Row("sort-random", inputs.RANDOM_LINES, [*IN_MEMORY, hadoop("sort")], IN_MEMORY_GOALS, GNU_SORT),
    Row("sort-source", inputs.SOURCE, IN_MEMORY, IN_MEMORY_GOALS, GNU_SORT),
    Row("sort-random-256mb", inputs.RANDOM_LINES, BUDGETED, BUDGETED_GOALS, GNU_SORT),
    Row("sort-source-256mb", inputs.SOURCE, BUDGETED, BUDGETED_GOALS, GNU_SORT),
    Row(
        "sort-5gb",
        inputs.RANDOM_WORDS_5GB,
        [OURS_256MB, tenth(OURS_256MB, inputs.RANDOM_WORDS_500MB)],
        [WithinBudget(256), AtMost(13, "tenth")],
        reference=GNU_SORT,
    ),
]
