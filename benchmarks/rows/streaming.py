"""Streaming jobs, against the shell pipeline and against their scripts alone."""

import subprocess
import sys
from dataclasses import replace
from typing import BinaryIO

from benchmarks import inputs
from benchmarks.cache import Cache, Input
from benchmarks.goals import AtMost, Faster, Overhead
from benchmarks.inputs import generated, shapes
from benchmarks.program import HERE, MRENGINE, OURS, Program, gnu_sort, job, shell
from benchmarks.row import Row, at_sizes

MAP = r"""awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'"""
REDUCE = r"""awk -F '\t' '$1 "" != k { if (n) print k "\t" n; k = $1 ""; n = 0 } { n += $2 } END { print k "\t" n }'"""
SORT = 'sort -S 50% --parallel={cores} -T "$3"'
C_LOCALE = {"LC_ALL": "C"}


def streaming(*flags: str) -> Program:
    return Program(OURS, (MRENGINE, "streaming", "-input", "{input}", "-output", "{output}", *flags), env=C_LOCALE)


def roles(name: str, *command: str) -> Program:
    """`COMMAND map | sort | COMMAND reduce`, with ROLE in the command standing for each."""
    return shell(
        name, 'c=("${@:4}"); "${c[@]/#ROLE/map}" < "$1" | sort -S 1G | "${c[@]/#ROLE/reduce}" > "$2"', *command
    )


def _mapped(out: BinaryIO, cache: Cache) -> None:
    subprocess.run(["sh", "-c", f'{MAP} "$1" | LC_ALL=C sort', "sh", cache.path(PROSE)], stdout=out, check=True)


PROSE = Input("prose-160mb.txt", generated.repeated(inputs.GCIDE, 4))
LINES = Input("random-lines-1gb.txt", generated.random_lines(1_000_000_000))
AWK = streaming("-mapper", MAP, "-reducer", REDUCE)
PIPELINE = shell("pipeline", f'{MAP} "$1" | {SORT} | {REDUCE} > "$2"')
_SHARES = f'for i in $(seq {{cores}}); do split -n l/$i/{{cores}} "$1" | {MAP} > /dev/null & done; wait'
MAP_ALONE = replace(shell("map-alone", _SHARES), answers=False)
REDUCE_ALONE = replace(
    shell("reduce-alone", f'{REDUCE} "$1" > "$2"'), answers=False, input=Input("prose-160mb-mapped.txt", _mapped)
)
CAT = streaming("-io", "keyonlytext", "-mapper", "cat", "-reducer", "cat")
TASK = roles(OURS, MRENGINE, "task", "ROLE", str(HERE / "jobs/task_wordcount.py"))
SCRIPTS = roles("scripts", sys.executable, str(HERE / "peers/streaming_wordcount.py"), "ROLE")
TO_AGGREGATE = r"""awk '{ print "LongValueSum:" $5 "\t1" }'"""
AGGREGATE = [
    streaming("-mapper", TO_AGGREGATE, "-reducer", "aggregate"),
    shell("awk", r"""awk '{ n[$5]++ } END { for (k in n) print k "\t" n[k] }' "$1" | sort > "$2" """),
    replace(shell("map-alone", _SHARES.replace(MAP, TO_AGGREGATE)), answers=False),
    job("library_jobs.py", "count-statuses").named("shuffle"),
]

ROWS = [
    Row(
        "streaming-awk",
        PROSE,
        [AWK, PIPELINE, MAP_ALONE, REDUCE_ALONE],
        [Faster(2, "pipeline"), AtMost(1.25, "map-alone", "reduce-alone")],
        PIPELINE,
    ),
    Row("streaming-cat", LINES, [CAT, gnu_sort()], [Faster(1.5, "gnu-sort")], gnu_sort()),
    Row("streaming-100kb", inputs.PROSE_100KB, [AWK, PIPELINE], [Overhead(0.2, "pipeline")], PIPELINE),
    *at_sizes("streaming-aggregate", shapes.LOGS, AGGREGATE, [AtMost(1.25, "map-alone", "shuffle")]),
    *at_sizes("streaming-identity", shapes.URLS, [CAT, gnu_sort()], [Faster(1.5, "gnu-sort")]),
    *at_sizes("command-task", shapes.CHINESE, [TASK, SCRIPTS], [AtMost(1.25, "scripts")]),
]
