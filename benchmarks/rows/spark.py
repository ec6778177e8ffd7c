"""Word count of 1 GB on a standalone Spark cluster of two workers: ours against Spark's own."""

from benchmarks import inputs
from benchmarks.cache import Input
from benchmarks.goals import Goal, Results, Verdict
from benchmarks.inputs import generated
from benchmarks.program import OURS, Program, script
from benchmarks.row import Row
from benchmarks.rows.wordcount import COUNTER

PROSE_1GB = Input("prose-1gb.txt", generated.repeated(inputs.GCIDE, 26))


class FasterOnceStarted(Goal):
    """`FasterOnceStarted(4, "peer", "start")`: four times the peer's speed, with the floor taken from both times."""

    def __str__(self) -> str:
        return f"{self.bound:g}x {self.others[0]}, both less {self.others[1]}"

    def judge(self, results: Results) -> Verdict:
        peer, floor = (results[name].seconds for name in self.others)
        if results[OURS].seconds <= floor:
            return Verdict("lost in the noise of the start", False)
        ratio = (peer - floor) / (results[OURS].seconds - floor)
        return Verdict(f"{ratio:.2f}x", ratio >= self.bound)


def on_spark(name: str, way: str) -> Program:
    argv = script("on_spark.py", "{cores}", way)
    return Program(name, argv, needs="pyspark", once=way == "rdd", answers=way != "start")


START = on_spark("spark-start", "start")

ROWS = [
    Row(
        "spark-python",
        PROSE_1GB,
        [on_spark(OURS, "python"), on_spark("spark-rdd", "rdd"), START],
        [FasterOnceStarted(4, "spark-rdd", "spark-start")],
        reference=COUNTER,
    ),
    Row(
        "spark-native",
        PROSE_1GB,
        [on_spark(OURS, "native"), on_spark("spark-sql", "sql"), START],
        [FasterOnceStarted(2, "spark-sql", "spark-start")],
        reference=COUNTER,
    ),
]
