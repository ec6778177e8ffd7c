"""Word count on a new standalone cluster: on_spark.py INPUT OUTPUT CORES WAY."""

import os
import sys
import tempfile
from operator import add
from pathlib import Path

from pyspark.sql import SparkSession, functions
from spark_cluster import ENVIRONMENT, SETTINGS, standalone


def ours(spark: SparkSession, source: str, output: str, native: bool) -> None:
    from engine import Job, SparkRunner
    from engine.lib import Sum, Words

    def words(offset: int, line: str):
        for word in line.split():
            yield word, 1

    Job(Words() if native else words, Sum()).run(source, output, runner=SparkRunner(spark))


def rdd(spark: SparkSession, source: str, output: str) -> None:
    lines = spark.sparkContext.textFile(source, spark.sparkContext.defaultParallelism)
    pairs = lines.mapPartitions(lambda some: ((word, 1) for line in some for word in line.split()))
    # The counts fit in the driver, where sorting them is quicker than sortByKey's sampling and shuffle.
    counts = pairs.reduceByKey(add).collectAsMap()
    with open(output, "w", encoding="utf-8") as out:
        out.writelines(f"{word}\t{counts[word]}\n" for word in sorted(counts))


def sql(spark: SparkSession, source: str, output: str) -> None:
    """The text has no white space but blanks, so this looks for no other."""
    words = spark.read.text(source).select(functions.explode(functions.split("value", " ")).alias("word"))
    counts = words.where("word != ''").groupBy("word").count().orderBy("word")
    counts.select(functions.concat_ws("\t", "word", "count")).write.text(output)


def main(source: str, output: str, cores: str, way: str) -> None:
    each = max(1, int(cores) // 2)
    settings = {
        **SETTINGS,
        "spark.executor.memory": "3g",
        "spark.python.worker.memory": "2g",  # or the workers would spill their counts
        "spark.hadoop.fs.local.block.size": str(1 << 40),  # one split a core leaves the least to shuffle
        "spark.sql.files.maxPartitionBytes": "1g",
        "spark.sql.shuffle.partitions": str(2 * each),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": str(2 * each),
    }
    os.environ.update(ENVIRONMENT)
    with (
        tempfile.TemporaryDirectory() as folder,
        standalone(Path(folder), each) as master,
        SparkSession.builder.master(master).config(map=settings).getOrCreate() as spark,
    ):
        # Both of Spark's engines have run on every executor before any way begins, the floor included.
        spark.sparkContext.parallelize(range(2 * each), 2 * each).map(lambda n: (n, 1)).reduceByKey(add).collect()
        spark.range(2 * each, numPartitions=2 * each).groupBy("id").count().collect()
        if way in ("python", "native"):
            ours(spark, source, output, way == "native")
        elif way != "start":
            {"rdd": rdd, "sql": sql}[way](spark, source, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
