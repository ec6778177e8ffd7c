"""Lines, paragraphs, UTF-8 checking and words, against Python's own, with the input cut into two splits."""

import io
from typing import Any

from engine import Context
from engine._core.sinks.sink import CallingSink
from engine.formats.file_split import FileSplit
from engine.formats.text.lines import LineRecordReader, ParagraphRecordReader
from engine.lib._words import WordsMapper
from fuzz.harness import run
from tests.formats.text.test_readers import model_lines, model_paragraphs

DELIMITERS = [None, b"\n", b"ab", b"aa", b"aba", b"\r\n"]


def read(reader: type[LineRecordReader], data: bytes, cut: int, **options: Any) -> list[tuple[int, Any]]:
    class InMemory(FileSplit):
        def open_metered(self) -> tuple[Any, Any]:
            return io.BytesIO(data), None

    splits = [InMemory("data", 0, cut), InMemory("data", cut, len(data) - cut)]
    return [record for split in splits for record in reader(split, **options)]


def test_one_input(data: bytes) -> None:
    if len(data) < 4:
        return
    delimiter, data, cut = DELIMITERS[data[0] % len(DELIMITERS)], data[2:], 1 + data[1] % (len(data) - 3)
    lines = model_lines(data) if delimiter is None else model_lines(data, delimiter)
    assert read(LineRecordReader, data, cut, encoding=None, delimiter=delimiter) == lines
    decoded = [(offset, line.decode(errors="replace")) for offset, line in lines]
    assert read(LineRecordReader, data, cut, errors="replace", delimiter=delimiter) == decoded
    text = data.decode(errors="replace")
    assert read(ParagraphRecordReader, text.encode(), cut) == model_paragraphs(text.encode())
    read(ParagraphRecordReader, data, cut, errors="replace")

    found: list[str] = []
    out = CallingSink(meter := Context().meter, lambda word, _: found.append(word))
    mapper = WordsMapper(meter, out, True)
    mapper.put(None, text)
    mapper.close()
    out.close()
    assert found == text.lower().split()


if __name__ == "__main__":
    run(test_one_input)
