"""Call the reducer of `small-groups` as often as the job does, on as many values, and drop its pairs.

reducer_alone.py INPUT

The input has one key for each 100 bytes, with ten values on average. Nothing is read or written. Each call gets a new
string and a new iterator, as it must from any engine, and no bytecode runs but the reducer's.
"""

import os
import sys
from collections import deque
from collections.abc import Iterator
from itertools import chain, repeat


def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


if __name__ == "__main__":
    keys = map(bytes.decode, repeat(b"nineword_", os.path.getsize(sys.argv[1]) // 100))
    deque(chain.from_iterable(map(total, keys, map(iter, repeat((1,) * 10)))), maxlen=0)
