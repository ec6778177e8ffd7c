"""The native library, compiled mappers, pipelines, chains, joins and `mrengine task`."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks import inputs
from benchmarks.cache import Input
from benchmarks.goals import AtMost, Faster, Goal, Results, Verdict, WithinBudget
from benchmarks.inputs import generated
from benchmarks.program import HERE, OURS, PYTHON_START, Program, duckdb, job, mrengine, polars, pyspark, script
from benchmarks.row import Row

FLIGHTS_100KB = Input("flights-100kb.csv", generated.head(inputs.NYCFLIGHTS, 100_000), scaled=False)
SMALL_GROUPS = Input("random-words-200mb.txt", generated.random_words(200_000_000))
MRENGINE = str(Path(sys.executable).with_name("mrengine"))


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


class CompiledJob(Program):
    """Builds examples/compiled before the clock starts, and passes the module's file as the last argument."""

    def command(self, source: Path, output: Path, scratch: Path) -> list[str]:
        folder = shutil.copytree(HERE.parent / "examples/compiled", scratch / "compiled")
        subprocess.run(
            [sys.executable, "setup.py", "build_ext", "--inplace"], cwd=folder, capture_output=True, check=True
        )
        return [*super().command(source, output, scratch), str(next(folder.glob("fast_words.*.so")))]


def peers(*query: str) -> list[Program]:
    return [duckdb("duckdb_library.py", *query), polars("polars_library.py", *query)]


def small_and_large(name: str, sources: tuple[Input, Input], ours: Program, *query: str) -> list[Row]:
    programs = [ours, *peers(*query)]
    return [
        Row(name + suffix, source, programs, [], reference=programs[1])
        for suffix, source in zip(("-100kb", ""), sources, strict=True)
    ]


def grep(name: str, pattern: str) -> list[Row]:
    ours = Program(OURS, (MRENGINE, "grep", pattern, "{input}", "-o", "{output}"))
    return small_and_large(name, TEXTS, ours, "grep", pattern)


def library_job(name: str, sources: tuple[Input, Input]) -> list[Row]:
    return small_and_large(name, sources, job("library_jobs.py", name), name)


def roles(name: str, *command: str) -> Program:
    """`COMMAND map | sort | COMMAND reduce`, with ROLE in the command standing for each."""
    line = 'set -o pipefail; c=("${@:3}"); "${c[@]/#ROLE/map}" < "$1" | sort -S 1G | "${c[@]/#ROLE/reduce}" > "$2"'
    return Program(name, ("bash", "-c", line, "bash", "{input}", "{output}", *command), env={"LC_ALL": "C"})


TEXTS, TABLES = (inputs.PROSE_100KB, inputs.PROSE), (FLIGHTS_100KB, inputs.FLIGHTS)
NGRAM_PEERS = peers("ngrams")
WORDS = replace(job("library_jobs.py", "words"), name="words")
TASK = roles(OURS, MRENGINE, "task", "ROLE", str(HERE / "jobs/task_wordcount.py"))
SCRIPTS = roles("scripts", sys.executable, str(HERE / "peers/streaming_wordcount.py"), "ROLE")

ROWS = [
    Row(
        "ngrams",
        inputs.PROSE,
        [mrengine("ngrams"), *NGRAM_PEERS],
        [Faster(2, "duckdb", "polars")],
        reference=NGRAM_PEERS[1],
    ),
    Row(
        "ngrams-256mb",  # the peers keep all the memory
        inputs.PROSE,
        [mrengine("ngrams", "--memory", "256MB"), *NGRAM_PEERS],
        [Faster(2, "duckdb", "polars"), WithinBudget(256)],
        reference=NGRAM_PEERS[1],
    ),
    Row(
        "ngrams-pyspark",
        inputs.PROSE,
        [mrengine("ngrams"), pyspark("pyspark_ngrams.py")],
        [Faster(10, "pyspark")],
        reference=NGRAM_PEERS[1],
    ),
    Row(
        "compiled-wordcount",
        inputs.PROSE,
        [CompiledJob(OURS, script("jobs/compiled_wordcount.py"), needs="Cython"), WORDS],
        [AtMost(1.5, "words")],
        reference=WORDS,
    ),
    *grep("grep-literal", "[A-Za-z]+ology"),
    *grep("grep-class", "[0-9]+"),
    *library_job("top", TEXTS),
    *library_job("sort-by-value", TEXTS),
    *library_job("distinct", TABLES),
    *library_job("map-only", TABLES),
    *library_job("chain", TABLES),
    *library_job("join", TABLES),
    Row("task-100kb", inputs.PROSE_100KB, [TASK, SCRIPTS], [], reference=SCRIPTS),
    Row("task", inputs.PROSE_ONCE, [TASK, SCRIPTS], [], reference=SCRIPTS),
    Row(
        "small-groups",
        SMALL_GROUPS,
        [
            job("library_jobs.py", "small-groups"),
            replace(job("library_jobs.py", "no-reducer"), name="no-reducer", answers=False),
            Program("reducer-alone", script("floors/reducer_alone.py"), answers=False),
            PYTHON_START,
        ],
        [ReducerCost(1.3)],
        reference=duckdb("duckdb_wordcount.py", "--only-spaces"),
    ),
]
