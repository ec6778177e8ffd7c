"""The lines of `mrengine task`: any bytes give pairs or an InputError, and pairs survive being written again."""

import io

from engine import Context, InputError
from engine._core.scan.scanners import LineScanner
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.order import Order
from engine._core.sinks.sink import CallingSink
from engine.streaming.roles._typed_lines import TypedLineSegments, TypedLineWriter
from fuzz.harness import run


def read(data: bytes) -> list[tuple[object, object]]:
    meter = Context().meter
    pairs: list[tuple[object, object]] = []
    lines = LineScanner(meter, io.BytesIO(data), 0, -1, 1 << 62, None, False, 1 << 28, lambda *_: None, 64)
    out = CallingSink(meter, lambda key, value: pairs.append((key, value)))
    Groups(TypedLineSegments(meter, lines, "input", False), Order()).feed(out)
    out.close()
    return pairs


def written(pairs: list[tuple[object, object]]) -> bytes:
    blocks: list[bytes] = []
    sink = TypedLineWriter(Context().meter, blocks.append)
    for pair in pairs:
        sink.put(*pair)
    sink.close()
    return b"".join(blocks)


def test_one_input(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    given: list[tuple[object, object]] = [(text, data), ((data, text), text)]
    assert read(written(given)) == given
    if b'pickle"' in data:  # a pickle may run any code
        return
    try:
        pairs = read(data)
    except InputError:
        return
    lines = written(pairs)
    assert written(read(lines)) == lines


if __name__ == "__main__":
    run(test_one_input)
