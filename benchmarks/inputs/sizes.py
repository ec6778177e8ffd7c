"""One kind of input at 1 MB, 100 MB and 2 GB."""

import random
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from benchmarks.cache import Cache, Input
from benchmarks.inputs import generated

MEDIUM_BYTES, COPIES = 100_000_000, 20
_DIGITS = b"123456789"


class Sizes(NamedTuple):
    small: Input
    medium: Input
    large: Input

    def each(self, derive: Callable[[Input], Input]) -> "Sizes":
        return Sizes(*map(derive, self))


LABELS = ("1mb", "100mb", "2gb")


def drawn(name: str, records: Callable[[random.Random], Iterator[str]], header: str = "") -> Sizes:
    """From an endless stream of texts that each end with a line end."""

    def of_size(size: int) -> generated.Writer:
        def write(out: BinaryIO, cache: Cache) -> None:
            left = size * cache.scale - out.write(header.encode())
            for text in records(random.Random(name)):
                if (left := left - out.write(text.encode())) <= 0:
                    return

        return write

    small, medium, large = _names(name)
    source = Input(medium, of_size(MEDIUM_BYTES))
    return Sizes(Input(small, of_size(MEDIUM_BYTES // 100)), source, Input(large, _varied(source)))


def cut_from(name: str, source: Input, source_bytes: int) -> Sizes:
    """From the start of a real text of about that size, repeated where it is too short."""
    times = (MEDIUM_BYTES * share / source_bytes for share in (0.01, 1, COPIES))
    return Sizes(*(Input(file, generated.repeated(source, n)) for file, n in zip(_names(name), times, strict=True)))


def _names(name: str) -> list[str]:
    return [name.replace(".", f"-{label}.", 1) for label in LABELS]


def _varied(source: Input) -> generated.Writer:
    """Copies in which the digits trade places, so that numbers and the lines that hold them do not repeat."""

    def write(out: BinaryIO, cache: Cache) -> None:
        data, rng = cache.path(source).read_bytes(), random.Random(5)
        out.write(data)
        rows = data[data.index(b"\n") + 1 :] if source.name.endswith(".csv") else data
        for _ in range(COPIES - 1):
            out.write(rows.translate(bytes.maketrans(_DIGITS, bytes(rng.sample(_DIGITS, len(_DIGITS))))))

    return write
