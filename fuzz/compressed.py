"""Decompression gives bytes or an InputError, and what was compressed comes back."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path

from engine import InputError
from engine.formats import FileSplit
from engine.storage.compression import CODECS
from fuzz.harness import run


def test_one_input(data: bytes) -> None:
    if not data:
        return
    codec, body = CODECS[data[0] % len(CODECS)], data[1:]
    assert b"".join(codec.plain_chunks(io.BytesIO(codec.compress(body) * 2))) == body * 2
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input" + codec.extension)
        path.write_bytes(body)
        with suppress(InputError), FileSplit(str(path), 0, 0).open() as stream:
            stream.read(1 << 20)


if __name__ == "__main__":
    run(test_one_input)
