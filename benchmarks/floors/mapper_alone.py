"""Call a mapper on every line, on all cores, and drop its pairs.

mapper_alone.py INPUT CORES JOB_FILE FUNCTION_OR_CLASS
"""

import os
import runpy
import sys
from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain, count, repeat

BLOCK = 1 << 16
Work = Callable[[int, list[str]], Iterable[object]]


def drain(work: Work, path: str, start: int, end: int) -> None:
    """Take the lines that begin in [start, end). No bytecode runs per line but the mapper's."""
    with open(path, "rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()
        while (position := file.tell()) < end:
            block = file.read(min(BLOCK, end - position) - 1) + file.readline()
            deque(work(position, block.decode().removesuffix("\n").split("\n")), maxlen=0)


def on_all_cores(work: Work, path: str, cores: int) -> int:
    size = os.path.getsize(path)
    for share in range(cores):
        if os.fork() == 0:
            drain(work, path, size * share // cores, size * (share + 1) // cores)
            os._exit(0)
    return max(os.wait()[1] != 0 for _ in range(cores))


def main(path: str, cores: str, job_file: str, name: str) -> int:
    mapper, context = runpy.run_path(job_file)[name], []
    if isinstance(mapper, type):
        mapper, context = mapper().map, [repeat(None)]
    return on_all_cores(
        lambda at, lines: chain.from_iterable(map(mapper, count(at), lines, *context)), path, int(cores)
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
