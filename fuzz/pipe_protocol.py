"""What a program prints, in blocks of any size: lines against a model, and frames."""

from contextlib import suppress

from engine._core.base.meter import Meter
from engine._core.sinks.sink import CallingSink
from engine.programs._pipes import BadOutput, FrameReader, LineReader, PairReader
from engine.streaming._recoding import TYPED, Form, Recoder
from fuzz.harness import run


def feed(reader: PairReader, data: bytes, step: int) -> None:
    for at in range(0, len(data), step):
        reader.feed(data[at : at + step])
    reader.finish()


def test_one_input(data: bytes) -> None:
    choice, data = int.from_bytes(data[:1]), data[1:]
    mark, fields, step = [b"\t", b"aa"][choice & 1], 1 + (choice >> 1 & 1), 1 + (choice >> 2)
    pairs: list[object] = []
    out = CallingSink(Meter(), lambda *pair: pairs.append(pair))
    feed(LineReader(out, mark, fields), data, step)
    out.close()
    cut = [line.split(mark, fields) for line in data.splitlines()]
    assert pairs == [(mark.join(parts[:fields]), b"".join(parts[fields:])) for parts in cut]
    with suppress(BadOutput):
        feed(FrameReader(out, False), data, step)
    as_text = Recoder(out.meter, out, TYPED, TYPED, Form.AS_TEXT)  # it trusts what the reader lets through
    with suppress(BadOutput):
        feed(FrameReader(as_text, True), data, step)
    as_text.close()


if __name__ == "__main__":
    run(test_one_input)
