"""Word count: the native command, and a job with a Python mapper."""

from benchmarks import inputs
from benchmarks.goals import AtMost, Faster, Overhead, WithinBudget
from benchmarks.program import (
    PYTHON_START,
    Program,
    duckdb,
    hadoop,
    job,
    mapper_alone,
    mrengine,
    mrjob,
    polars,
    pyspark,
    script,
)
from benchmarks.row import Row, tenth

NATIVE = mrengine("wordcount")
NATIVE_256MB = mrengine("wordcount", "--memory", "256MB")
PYTHON = job("python_wordcount.py").interpreted()
MAPPER = mapper_alone("python_wordcount.py", "words")
DUCKDB = duckdb("duckdb_wordcount.py")
POLARS = polars("polars_wordcount.py")
# Where the text has no other white space, the peers are told so and do not look for any.
DUCKDB_SPACES = duckdb("duckdb_wordcount.py", "--only-spaces")
POLARS_SPACES = polars("polars_wordcount.py", "--only-spaces")
# This one calls str.split() itself, so it defines the answer wherever it is fast enough.
COUNTER = Program("counter", script("peers/counter_wordcount.py", "{cores}"))

ROWS = [
    Row(
        "wordcount-prose",
        inputs.PROSE,
        [NATIVE, DUCKDB_SPACES, POLARS_SPACES, hadoop("wordcount")],
        [Faster(4, "duckdb", "polars"), Faster(2, "hadoop")],
        reference=COUNTER,
    ),
    Row(
        "wordcount-source",
        inputs.SOURCE,
        [NATIVE, DUCKDB, POLARS],
        [Faster(2, "duckdb", "polars")],
        reference=COUNTER,
    ),
    Row(
        "wordcount-python",
        inputs.PROSE,
        [PYTHON, MAPPER, COUNTER, pyspark("pyspark_wordcount.py")],
        [Faster(3, "counter"), Faster(8, "pyspark"), AtMost(1.2, "mapper-alone")],
        reference=COUNTER,
    ),
    Row("wordcount-mrjob", inputs.PROSE_ONCE, [PYTHON, mrjob("mrjob_wordcount.py")], [], COUNTER),
    Row(
        "wordcount-100kb",
        inputs.PROSE_100KB,
        [NATIVE, PYTHON_START],
        [Overhead(0.1, "python-start")],
        reference=COUNTER,
    ),
    Row(
        "wordcount-5gb",
        inputs.RANDOM_WORDS_5GB,
        [NATIVE_256MB, tenth(NATIVE_256MB, inputs.RANDOM_WORDS_500MB)],
        [WithinBudget(256), AtMost(13, "tenth")],
        reference=DUCKDB_SPACES,
    ),
]
