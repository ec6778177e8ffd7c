"""StreamXmlRecordReader: the spans from one mark to another."""

from collections.abc import Iterator

from engine.context import Context
from engine.errors import InputError
from engine.formats.file_input import FileInputFormat
from engine.formats.file_split import FileSplit
from engine.formats.text.lines import MAX_RECORD_SIZE
from engine.storage.signatures import Expected

_BLOCK = 1 << 20


class XmlInputFormat(FileInputFormat[bytes, bytes]):
    """Gives (the text from `begin` to `end` with both marks, empty) for each such span that starts in the split."""

    __mrengine_native__ = True  # Python's part is two searches for each span, which threads bear well enough.
    expected_content = Expected.LINES

    def __init__(self, begin: bytes, end: bytes) -> None:
        self.begin, self.end = begin, end

    def splittable(self, path: str) -> bool:
        # Otherwise a reader that starts in the middle could take an end for a beginning.
        return self.begin not in self.end

    def reader(self, split: FileSplit, context: Context) -> Iterator[tuple[bytes, bytes]]:
        begin, end = self.begin, self.end
        with split.open() as stream:
            base = 0 if split.whole else stream.seek(split.start)
            limit = float("inf") if split.whole else split.start + split.length
            data = b""
            while base < limit and (block := stream.read(max(_BLOCK, len(data)))):
                context.meter.ticks += 1
                data, at = data + block, 0
                while 0 <= (start := data.find(begin, at)) < limit - base:
                    if (stop := data.find(end, start + len(begin))) < 0:
                        break
                    at = stop + len(end)
                    yield data[start:at], b""
                kept = start if start >= 0 else max(at, len(data) - len(begin) + 1)
                data, base = data[kept:], base + kept
                if len(data) > MAX_RECORD_SIZE:
                    raise InputError(f"the span at byte {base:,} has no end mark within 256 MB", path=split.path)
            if base < limit and data.startswith(begin):
                context.log(f"mrengine: warning: {split.path}: the span at byte {base:,} has no end mark\n")
