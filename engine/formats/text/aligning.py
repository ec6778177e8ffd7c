"""Gives empty key fields to lines that a task wrote before it could know that other lines have keys."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO, NamedTuple

from engine.storage.compression import Codec

_CHUNK = 1 << 20


class Stretch(NamedTuple):
    """Whole lines with no key, at these offsets in a file's plain bytes."""

    start: int
    end: int


def align(
    path: Path, codec: Codec | None, size: int, stretches: Sequence[Stretch], gap: bytes, blank_gap: bytes
) -> bool:
    """Rewrite the file with `gap` before each line of the stretches, or `blank_gap` if that line is empty.

    Return False, and change nothing, unless it has `size` plain bytes. Then the offsets would mean nothing.
    """
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with TemporaryFile(dir=path.parent) as plain:
        with path.open("rb") as stored:
            plain.writelines(codec.plain_chunks(stored) if codec else _chunks(stored, os.path.getsize(path)))
        if plain.tell() != size:
            return False
        plain.seek(0)
        with path.open("wb") as file, codec.compressing(file) if codec else nullcontext(file) as out:
            for position, end in stretches:
                out.writelines(_chunks(plain, position - plain.tell()))
                while position < end and (line := plain.readline()):
                    position += len(line)
                    out.write((blank_gap if line == b"\n" else gap) + line)
            copyfileobj(plain, out)
    return True


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    while chunk := file.read(min(size, _CHUNK)):
        size -= len(chunk)
        yield chunk
