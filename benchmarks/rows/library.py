"""The native library, compiled mappers, pipelines, and the commands that are built on them."""

import shutil
import subprocess
from pathlib import Path

from benchmarks import inputs
from benchmarks.goals import TWICE, AtMost, Faster, WithinBudget
from benchmarks.inputs import shapes
from benchmarks.inputs.sizes import Sizes
from benchmarks.program import COPY, HERE, MRENGINE, OURS, Program, duckdb, job, mrengine, polars, pyspark, script
from benchmarks.row import Row, at_sizes
from benchmarks.rows.wordcount import DUCKDB_SPACES, POLARS_SPACES


class CompiledJob(Program):
    """Builds examples/compiled before the clock starts, and passes the module's file as the last argument."""

    def command(self, source: Path, output: Path, scratch: Path) -> list[str]:
        folder = shutil.copytree(HERE.parent / "examples/compiled", scratch / "compiled")
        subprocess.run(
            [self.argv[0], "setup.py", "build_ext", "--inplace"], cwd=folder, capture_output=True, check=True
        )
        return [*super().command(source, output, scratch), str(next(folder.glob("fast_words.*.so")))]


def peers(*query: str) -> list[Program]:
    return [duckdb("duckdb_library.py", *query), polars("polars_library.py", *query)]


def beside_peers(name: str, sizes: Sizes, ours: Program, query: str) -> list[Row]:
    return at_sizes(name, sizes, [ours, *peers(query), COPY], [TWICE])


def command(*words: str) -> Program:
    return Program(OURS, (MRENGINE, *words, "{input}", "-o", "{output}"))


def grep(name: str, pattern: str) -> list[Row]:
    return at_sizes(name, shapes.LOGS, [command("grep", pattern), *peers("grep", pattern), COPY], [TWICE])


NGRAM_PEERS = peers("ngrams")
WORDS = job("library_jobs.py", "words").named("words")
RUN = command("run", str(HERE / "jobs/library_jobs.py"))

ROWS = [
    Row(
        "ngrams",
        inputs.PROSE,
        [mrengine("ngrams"), *NGRAM_PEERS, pyspark("pyspark_ngrams.py")],
        [TWICE, Faster(10, "pyspark")],
        reference=NGRAM_PEERS[1],
        once=True,
    ),
    Row(
        "ngrams-256mb",  # the peers keep all the memory
        inputs.PROSE,
        [mrengine("ngrams", "--memory", "256MB"), *NGRAM_PEERS],
        [TWICE, WithinBudget(256)],
        reference=NGRAM_PEERS[1],
        once=True,
    ),
    Row(
        "compiled-wordcount",
        inputs.PROSE,
        [CompiledJob(OURS, script("jobs/compiled_wordcount.py"), needs="Cython"), WORDS],
        [AtMost(1.5, "words")],
        reference=WORDS,
    ),
    *grep("command-grep-literal", "refund/[0-9]+7 50."),
    *grep("command-grep-class", "[0-9]{2}:[0-9]{2}"),
    *at_sizes("command-run", shapes.ACCENTED, [RUN, DUCKDB_SPACES, POLARS_SPACES, COPY], [TWICE]),
    *beside_peers("pipeline-top", shapes.ACCENTED, job("library_jobs.py", "top"), "top"),
    *beside_peers("pipeline-sort-by-value", shapes.CHINESE, job("library_jobs.py", "sort-by-value"), "sort-by-value"),
]
