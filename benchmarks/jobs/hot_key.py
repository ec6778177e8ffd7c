"""One key with every line four times, and a checksum of their order: hot_key.py INPUT OUTPUT [--plain]."""

import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine import Job
from engine.formats import TextInputFormat


def four_times(offset: int, line: bytes) -> list[tuple[str, bytes]]:
    return [("all", line)] * 4


def checksum(key: str, values: Iterable[bytes]) -> Iterator[tuple[str, int]]:
    total = 0
    for value in values:
        total = zlib.crc32(value, total)
    yield key, total


if "--plain" in sys.argv:
    with open(sys.argv[1], "rb") as lines:
        [(key, total)] = checksum("all", (line[:-1] * 4 for line in lines))
    Path(sys.argv[2]).write_text(f"{key}\t{total}\n")
else:
    Job(four_times, checksum, input_format=TextInputFormat(encoding=None)).run(*sys.argv[1:3], memory="256MB")
