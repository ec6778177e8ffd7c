"""Word count on Spark's RDDs: pyspark_wordcount.py INPUT OUTPUT CORES."""

import sys
import tempfile
from operator import add

from pyspark import SparkConf, SparkContext

source, output, cores = sys.argv[1:]
settings = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.python.worker.memory": "2g",  # or the workers would spill their counts
    "spark.hadoop.fs.local.block.size": str(1 << 40),  # one split a core leaves the least to shuffle
    "spark.local.dir": tempfile.gettempdir(),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
with SparkContext(f"local[{cores}]", "wordcount", conf=SparkConf().setAll(list(settings.items()))) as spark:
    counts = (
        spark.textFile(source, int(cores))
        .mapPartitions(lambda lines: ((word, 1) for line in lines for word in line.split()))
        .reduceByKey(add)
        .collectAsMap()
    )
# The counts fit in the driver, where sorting them is quicker than sortByKey's sampling and shuffle.
with open(output, "w", encoding="utf-8") as out:
    out.writelines(f"{word}\t{counts[word]}\n" for word in sorted(counts))
