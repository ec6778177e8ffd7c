"""Python functions and classes over text, beside their own time."""

from benchmarks.cache import Input
from benchmarks.goals import AtMost, Goal, Results, Verdict
from benchmarks.inputs import generated, shapes
from benchmarks.program import OURS, PYTHON_START, Program, job, mapper_alone, script
from benchmarks.row import Row, at_sizes
from benchmarks.rows.library import peers
from benchmarks.rows.wordcount import DUCKDB_SPACES, MAPPER, NATIVE, PYTHON

SMALL_GROUPS = Input("random-words-200mb.txt", generated.random_words(200_000_000))
NEAR_THE_FLOOR = [AtMost(1.25, "mapper-alone", "shuffle")]


class ReducerCost(Goal):
    """What the reducer adds to the job, beside what it adds to an empty interpreter."""

    def __init__(self, bound: float) -> None:
        super().__init__(bound, "no-reducer", "reducer-alone", "python-start")

    def __str__(self) -> str:
        return f"(ours - no-reducer) at most {self.bound:g}x (reducer-alone - python-start)"

    def judge(self, results: Results) -> Verdict:
        rest, alone, start = (results[name].seconds for name in self.others)
        ratio = (results[OURS].seconds - rest) / (alone - start)
        return Verdict(f"{ratio:.2f}x", ratio <= self.bound)


ROWS = [
    *at_sizes(
        "python-function", shapes.CHINESE, [PYTHON, DUCKDB_SPACES, MAPPER, NATIVE.named("shuffle")], NEAR_THE_FLOOR
    ),
    *at_sizes(
        "python-classes",
        shapes.LOGS,
        [
            job("python_classes.py").interpreted(),
            *peers("failures"),
            mapper_alone("python_classes.py", "Failures"),
            job("library_jobs.py", "count-statuses").as_floor("shuffle"),
        ],
        NEAR_THE_FLOOR,
    ),
    Row(
        "python-small-groups",
        SMALL_GROUPS,
        [
            job("library_jobs.py", "small-groups").interpreted(),
            job("library_jobs.py", "no-reducer").as_floor("no-reducer"),
            Program("reducer-alone", script("floors/reducer_alone.py"), answers=False),
            PYTHON_START,
        ],
        [ReducerCost(1.3)],
        reference=DUCKDB_SPACES,
    ),
]
