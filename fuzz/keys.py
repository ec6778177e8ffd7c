"""The key and value codecs: keys come back as they went in, and their bytes sort as they do."""

import struct
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from engine import Context, Descending
from engine._core.codec.keys import key_bytes
from engine._core.sinks.sink import CallingSink
from engine.lib._ranking import ValuesAsKeys
from fuzz.harness import run
from tests.support import rank


def key_from(data: Iterator[int], depth: int = 0) -> object:
    size, kind = divmod(next(data, 0), 8)
    if kind >= 6 and depth < 8:
        inner = [key_from(data, depth + 1) for _ in range(1 if kind == 6 else size % 4)]
        return Descending(inner[0]) if kind == 6 else tuple(inner)
    body = bytes(islice(data, size * size if kind < 2 else 8 if kind == 2 else size))
    number = int.from_bytes(body, signed=True)
    if kind < 2:
        return body if kind else body.decode(errors="surrogateescape")
    if kind == 2:
        return struct.unpack(">d", body.ljust(8, b"\0"))[0]
    return number if kind == 3 else Decimal(f"{number}e{next(data, 0) * 3 - 384}") if kind == 4 else None


def test_one_input(data: bytes) -> None:
    stream = iter(data)
    a, b = key_from(stream), key_from(stream)
    assert (key_bytes(a) < key_bytes(b), key_bytes(a) == key_bytes(b)) == (rank(a) < rank(b), rank(a) == rank(b))
    found: list[object] = []
    out = CallingSink(meter := Context().meter, lambda key, _: found.append(key))
    sink = ValuesAsKeys(meter, out)
    sink.put(b, a)
    sink.close()
    out.close()
    assert repr(found) == repr([a])


if __name__ == "__main__":
    run(test_one_input)
