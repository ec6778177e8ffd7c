"""Any bytes after a SequenceFile's header, or in its place, give records or an InputError."""

import tempfile
from contextlib import suppress
from pathlib import Path

from engine import Context, InputError
from engine.formats import SequenceFileInputFormat
from engine.formats.sequence.header import MAGIC, SYNC_SIZE, Header
from engine.formats.sequence.writables import KINDS
from engine.storage.compression import codec_named
from fuzz.harness import run

CLASSES = list(KINDS)
SYNC = b"\xff" * SYNC_SIZE  # which a fuzzer finds easily


def made_of(data: bytes) -> bytes:
    layout, body = data[2] % 4, data[4:]
    if layout == 3:
        return MAGIC + body
    codec = codec_named("snappy")
    classes = CLASSES[data[0] % len(CLASSES)], CLASSES[data[1] % len(CLASSES)]
    header = Header(*classes, codec if layout else None, layout == 2, {}, SYNC).encode()
    if layout == 2 and data[2] & 4:  # a well-compressed block, to get past the codec
        buffers = [codec.compress(part[:80]) for part in body[1:].split(b"|")]
        body = b"\xff" * 4 + SYNC + body[:1] + b"".join(bytes([len(buffer)]) + buffer for buffer in buffers)
    return header + body


def test_one_input(data: bytes) -> None:
    if len(data) < 4:
        return
    format = SequenceFileInputFormat(as_text=bool(data[2] & 8), max_record_size="1MB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_bytes(made_of(data))
        for split in format.splits([path], 20 + 4 * data[3]):
            with suppress(InputError), format.reader(split, Context()) as reader:
                list(reader)


if __name__ == "__main__":
    run(test_one_input)
