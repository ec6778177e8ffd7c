"""Writers of inputs that are seeded or cut from another input. Sizes are those at scale 1."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from benchmarks.cache import Cache, Input

Writer = Callable[[BinaryIO, Cache], None]

LINE = 100  # bytes in a random line, its LF included
BLOCK = 1 << 20


def repeated(source: Input, times: float, *, header: bool = False) -> Writer:
    """The source `times` over, in whole lines, with its header only once."""

    def write(out: BinaryIO, cache: Cache) -> None:
        path = cache.path(source)
        with path.open("rb") as file:
            start = out.write(file.readline()) if header else 0
            left = round((path.stat().st_size - start) * times * cache.scale)
            while left > 0:
                block = file.read(min(left, BLOCK))
                if not block:
                    file.seek(start)
                    continue
                left -= out.write(block if block.endswith(b"\n") else block + file.readline())

    return write


def head(source: Input, size: int) -> Writer:
    """The source's first `size` bytes, and the rest of that line."""

    def write(out: BinaryIO, cache: Cache) -> None:
        with cache.path(source).open("rb") as file:
            out.write(file.read(round(size * cache.scale)) + file.readline())

    return write


def random_lines(size: int) -> Writer:
    """Lines of random printable ASCII."""

    def write(out: BinaryIO, cache: Cache) -> None:
        random = np.random.default_rng(1)
        for count in line_batches(size * cache.scale):
            lines = random.integers(ord("!"), ord("~") + 1, (count, LINE), dtype=np.uint8)
            lines[:, -1] = ord("\n")
            out.write(lines.tobytes())

    return write


def random_words(size: int) -> Writer:
    """Lines of ten nine-letter words, drawn evenly from a vocabulary of one word for each line.

    The vocabulary grows with the size, so a tenth of the bytes is also a tenth of the keys.
    """

    def write(out: BinaryIO, cache: Cache) -> None:
        random = np.random.default_rng(2)
        vocabulary = max(1, round(size * cache.scale / LINE))
        triples = (np.indices((26, 26, 26)).reshape(3, -1).T + ord("a")).astype(np.uint8, order="C")
        for count in line_batches(size * cache.scale):
            # A multiplier coprime to 26 spreads the words over all spellings and keeps them distinct.
            numbers = random.integers(vocabulary, size=count * 10) * 2_654_435_761 % 26**9
            words = np.full((count * 10, 10), ord(" "), dtype=np.uint8)
            for start in (0, 3, 6):
                numbers, digit = np.divmod(numbers, len(triples))
                words[:, start : start + 3] = triples.take(digit, axis=0)
            words[9::10, -1] = ord("\n")
            out.write(words.tobytes())

    return write


def line_batches(size: float) -> Iterator[int]:
    """Yield line counts of about a block each that add up to `size` bytes."""
    lines, step = max(1, round(size / LINE)), BLOCK // LINE
    for start in range(0, lines, step):
        yield min(step, lines - start)
