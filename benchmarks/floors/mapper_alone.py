"""Call a mapper on every line, on all cores, and drop its pairs.

mapper_alone.py INPUT CORES JOB_FILE FUNCTION
"""

import os
import runpy
import sys
from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain, count

BLOCK = 1 << 16


def drain(mapper: Callable[[int, str], Iterable[object]], path: str, start: int, end: int) -> None:
    """Map the lines that begin in [start, end). No bytecode runs per line but the mapper's."""
    with open(path, "rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()
        while (position := file.tell()) < end:
            block = file.read(min(BLOCK, end - position) - 1) + file.readline()
            lines = block.decode().removesuffix("\n").split("\n")
            deque(chain.from_iterable(map(mapper, count(position), lines)), maxlen=0)


def main(path: str, cores: int, job_file: str, function: str) -> int:
    mapper = runpy.run_path(job_file)[function]
    size = os.path.getsize(path)
    for share in range(cores):
        if os.fork() == 0:
            drain(mapper, path, size * share // cores, size * (share + 1) // cores)
            os._exit(0)
    return max(os.wait()[1] != 0 for _ in range(cores))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4]))
