"""What monitoring costs: the usual command against the same with no history, no progress and no summary."""

from dataclasses import replace

from benchmarks import inputs
from benchmarks.goals import AtMost, Overhead
from benchmarks.program import Program
from benchmarks.row import Row
from benchmarks.rows.wordcount import COUNTER, NATIVE, PYTHON


def unmonitored(program: Program, *options: str) -> Program:
    env = program.env | {"MRENGINE_HISTORY": "off"}
    return replace(program, name="unmonitored", argv=(*program.argv, *options), env=env)


BOTH_NATIVE = [NATIVE, unmonitored(NATIVE, "--quiet")]

ROWS = [
    Row("monitoring-native", inputs.SOURCE, BOTH_NATIVE, [AtMost(1.02, "unmonitored")], COUNTER),
    Row("monitoring-python", inputs.PROSE, [PYTHON, unmonitored(PYTHON)], [AtMost(1.02, "unmonitored")], COUNTER),
    Row("monitoring-100kb", inputs.PROSE_100KB, BOTH_NATIVE, [Overhead(0.01, "unmonitored")], COUNTER),
]
