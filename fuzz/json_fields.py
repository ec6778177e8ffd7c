"""The native picking of JSON fields gives what the library alone gives, and fails on the same lines."""

import tempfile
from pathlib import Path
from typing import Any

from engine import Context, InputError
from engine.formats import JsonLinesInputFormat
from fuzz.harness import run

FIELDS = {"a": Any, "s": str, "i": int, "f": float, "b": bool}
NATIVE = JsonLinesInputFormat(FIELDS)
LIBRARY = JsonLinesInputFormat(FIELDS)
LIBRARY.__mrengine_native__ = False


def outcome(format: JsonLinesInputFormat, path: Path) -> str:
    try:
        with format.reader(next(iter(format.splits([path], 1 << 30))), Context()) as reader:
            return repr(list(reader))
    except InputError as error:
        return str(error)


def test_one_input(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_bytes(data)
        assert outcome(NATIVE, path) == outcome(LIBRARY, path)


if __name__ == "__main__":
    run(test_one_input)
