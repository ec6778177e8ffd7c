"""All 3-grams by paragraph on Spark's RDDs: pyspark_ngrams.py INPUT OUTPUT CORES."""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from operator import add, itemgetter

from pyspark import SparkConf, SparkContext

source, output, cores = sys.argv[1:]
settings = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.maxResultSize": "0",
    "spark.driver.memory": "4g",
    "spark.python.worker.memory": "2g",  # or the workers would spill their counts
    "spark.hadoop.fs.local.block.size": str(1 << 40),  # one split a core leaves the least to shuffle
    "spark.hadoop.textinputformat.record.delimiter": "\n\n",
    "spark.local.dir": tempfile.gettempdir(),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
BLANK_LINE = re.compile(r"\n +\n")  # the other way that a paragraph ends


def count(records: Iterable[str]) -> Iterable[tuple[str, int]]:
    counts: Counter[str] = Counter()
    for record in records:
        for paragraph in BLANK_LINE.split(record):
            words = paragraph.split()
            counts.update(map(" ".join, zip(words, words[1:], words[2:], strict=False)))
    return counts.items()


with SparkContext(f"local[{cores}]", "ngrams", conf=SparkConf().setAll(list(settings.items()))) as spark:
    grams = spark.textFile(source, int(cores)).mapPartitions(count).reduceByKey(add).collect()
# The counts fit in the driver, where sorting them is quicker than sortBy's sampling and shuffle.
grams.sort(key=itemgetter(0))
grams.sort(key=itemgetter(1), reverse=True)
with open(output, "w", encoding="utf-8") as out:
    out.writelines(f"{gram}\t{n}\n" for gram, n in grams)
