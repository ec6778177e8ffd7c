"""Call a job's Python code as often as the job does, on all cores, and drop its pairs.

event_code_alone.py INPUT CORES NAME

The input's first rows stand for all of it, so nothing is read, parsed, grouped or sorted while the code runs.
"""

import csv
import os
import sys
from collections import defaultdict, deque
from itertools import chain, count, starmap
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "jobs"))
from event_code import CODE

SAMPLE_BYTES = 300_000
SAMPLE_GROUPS = 10  # few, since the real groups are long

source, cores, name = sys.argv[1], int(sys.argv[2]), sys.argv[3]
columns, mappers, reducer = CODE[name]
with open(source, encoding="utf-8") as file:
    sample = csv.DictReader(file.readlines(SAMPLE_BYTES))
    rows = [tuple([kind(row[column]) for column, kind in columns.items()]) for row in sample]


def mapped() -> chain[tuple[object, object]]:
    pairs = chain.from_iterable(map(mappers[0], count(), rows))
    for mapper in mappers[1:]:
        pairs = chain.from_iterable(starmap(mapper, pairs))
    return pairs


groups = defaultdict(list)
for key, value in mapped() if reducer else ():
    groups[hash(key) % SAMPLE_GROUPS].append(value)
for _ in range(cores):
    if os.fork() == 0:
        for _ in range(round(os.path.getsize(source) / SAMPLE_BYTES / cores)):
            deque(mapped(), maxlen=0)
            if reducer:
                deque(chain.from_iterable(map(reducer, groups, map(iter, groups.values()))), maxlen=0)
        os._exit(0)
sys.exit(max(os.wait()[1] != 0 for _ in range(cores)))
