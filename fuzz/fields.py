"""The field scanner against Python's csv and bytes.split, whole and in splits."""

import csv
import io
import re
import tempfile
from typing import Any

from engine import Context, InputError
from engine.formats import CsvInputFormat, DelimitedInputFormat, FileInputFormat
from fuzz.harness import run

BOM = b"\xef\xbb\xbf"
_FIELD = r"""(?:"(?:[^"]|"")*+" *|[^",\r\n][^,\r\n]*+|)"""
_WELL_QUOTED = re.compile(rf"(?:{_FIELD}[,\r\n])*+{_FIELD}")


def read(format: FileInputFormat[int, Any], path: str, split_size: int) -> list[Any] | None:
    """None if the file is refused. The last split goes first, so that none can learn from the one before."""
    records: list[Any] = []
    try:
        for split in reversed(list(format.splits([path], split_size))):
            with format.reader(split, Context()) as reader:  # type: ignore[attr-defined]
                records[:0] = [record for _, record in reader]
    except InputError:
        return None
    return records


def by_python(text: str) -> list[list[str]] | None:
    """None if a quote stays open, or if more than spaces follow a closing one."""
    if not _WELL_QUOTED.fullmatch(text):
        return None
    return list(csv.reader(io.StringIO(text, newline="")))


def test_one_input(data: bytes) -> None:
    if not data or b"sep=" in data[:16].lower():
        return
    size, data = data[0] + 1 + len(data) // 32, data[1:100_000]
    bare = data.removeprefix(BOM)
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        assert read(CsvInputFormat(encoding="latin-1"), file.name, size) == by_python(data.decode("latin-1"))
        for separator in (b",", b",a,"):
            found = read(DelimitedInputFormat(separator, encoding=None), file.name, size)
            assert found == [re.sub(b"^(?:%s)+" % BOM, b"", line).split(separator) for line in bare.splitlines()]
        named = CsvInputFormat(columns={"a": int, "b": float, 2: str}, bad_rows="skip", errors="replace")
        assert repr(read(named, file.name, size)) == repr(read(named, file.name, 1 << 20))


if __name__ == "__main__":
    run(test_one_input)
