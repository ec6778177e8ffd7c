"""The records of each key of a SequenceFile, counted on Spark: pyspark_sequence_file.py INPUT OUTPUT CORES."""

import sys
import tempfile

from pyspark import SparkConf, SparkContext

source, output, cores = sys.argv[1:]
settings = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.hadoop.fs.local.block.size": str(1 << 40),  # one split a core leaves the least to add up
    "spark.local.dir": tempfile.gettempdir(),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
with SparkContext(f"local[{cores}]", "sequence-file", conf=SparkConf().setAll(list(settings.items()))) as spark:
    counts = spark.sequenceFile(source, minSplits=int(cores), batchSize=4096).countByKey()
with open(output, "w", encoding="utf-8") as out:
    out.writelines(f"{key}\t{counts[key]}\n" for key in sorted(counts))
