"""Streaming jobs, against the shell pipeline and against their scripts alone."""

import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from benchmarks import inputs
from benchmarks.cache import Cache, Input
from benchmarks.goals import AtMost, Faster, Overhead
from benchmarks.inputs import generated
from benchmarks.program import OURS, Program, gnu_sort
from benchmarks.row import Row

MAP = r"""awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'"""
REDUCE = r"""awk -F '\t' '$1 "" != k { if (n) print k "\t" n; k = $1 ""; n = 0 } { n += $2 } END { print k "\t" n }'"""
SORT = 'sort -S 50% --parallel={cores} -T "$3"'
C_LOCALE = {"LC_ALL": "C"}


def streaming(*flags: str) -> Program:
    executable = str(Path(sys.executable).with_name("mrengine"))
    return Program(OURS, (executable, "streaming", "-input", "{input}", "-output", "{output}", *flags), env=C_LOCALE)


def shell(name: str, script: str, answers: bool = True, input: Input | None = None) -> Program:
    argv = ("sh", "-c", script, "sh", "{input}", "{output}", "{scratch}")
    return Program(name, argv, env=C_LOCALE, answers=answers, input=input)


def _mapped(out: BinaryIO, cache: Cache) -> None:
    subprocess.run(["sh", "-c", f'{MAP} "$1" | LC_ALL=C sort', "sh", cache.path(PROSE)], stdout=out, check=True)


PROSE = Input("prose-160mb.txt", generated.repeated(inputs.GCIDE, 4))
LINES = Input("random-lines-1gb.txt", generated.random_lines(1_000_000_000))
AWK = streaming("-mapper", MAP, "-reducer", REDUCE)
PIPELINE = shell("pipeline", f'{MAP} "$1" | {SORT} | {REDUCE} > "$2"')
_SHARES = f'for i in $(seq {{cores}}); do split -n l/$i/{{cores}} "$1" | {MAP} > /dev/null & done; wait'
MAP_ALONE = shell("map-alone", _SHARES, False)
REDUCE_ALONE = shell("reduce-alone", f'{REDUCE} "$1" > "$2"', False, Input("prose-160mb-mapped.txt", _mapped))
CAT = streaming("-io", "keyonlytext", "-mapper", "cat", "-reducer", "cat")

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
]
