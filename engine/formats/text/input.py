"""Text as lines or as paragraphs."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from engine._core.scan.scanners import Scanner
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.formats.file_input import Cutter, FileInputFormat
from engine.formats.file_split import FileSplit
from engine.formats.input import RecordReader
from engine.formats.text.lines import MAX_RECORD_SIZE, LineRecordReader, ParagraphRecordReader, TextOptions
from engine.mapper import K_co, V_co
from engine.sizes import Size
from engine.storage.trees import File


class LineInputFormat(FileInputFormat[K_co, V_co]):
    """The base of formats whose records are made of lines. A subclass defines `record_scanner` or `reader`."""

    text_options = TextOptions()

    def __init__(
        self,
        *,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        delimiter: str | bytes | None = None,
        keep_bom: bool = False,
        max_record_size: Size = MAX_RECORD_SIZE,
        recursive: bool = False,
    ) -> None:
        super().__init__(recursive=recursive)
        self.text_options = TextOptions(encoding, errors, delimiter, keep_bom, max_record_size)

    def splittable(self, path: str) -> bool:
        return True

    def whole_split(self, file: File) -> FileSplit:
        split = super().whole_split(file)
        split.transcoding, split.expected = self.text_options.transcoding, self.text_options.expected
        return split

    def record_scanner(self, lines: Scanner, context: Context) -> Scanner:
        """Return the scanner of the format's records, given that of the decoded lines."""
        return lines

    def reader(self, split: FileSplit, context: Context) -> RecordReader[K_co, V_co]:
        reader: Any = LineRecordReader(split, context, self.text_options)
        reader.scanner = self.record_scanner(reader.scanner, context)
        return reader  # type: ignore[no-any-return]

    def feed_many(
        self, splits: Sequence[FileSplit], first: int, sink: Sink, context: Context, begin: Callable[[int], object]
    ) -> int:
        if type(self).reader is not LineInputFormat.reader:
            return 0
        from engine.formats.text.small_files import joined_lines

        if (lines := joined_lines(splits, first, self.text_options, context.meter, sink, begin)) is None:
            return 0
        self.record_scanner(lines, context).feed(sink)
        return lines.count

    def stream_cutter(self, split: FileSplit) -> Cutter | None:
        delimiter = self.text_options.delimiter
        if delimiter is None:
            return _cut_after(rb"\n|\r(?=[^\n])")

        def cut(block: bytes, min_offset: int) -> int:
            # A match is surely a delimiter if no earlier match reaches into it.
            size = len(delimiter)
            at = block.find(delimiter, max(min_offset - size, size - 1))
            while at >= 0 and block.find(delimiter, at - size + 1, at + size - 1) >= 0:
                at = block.find(delimiter, at + 1)
            return at + size if at >= 0 else -1

        return cut


class TextInputFormat(LineInputFormat[int, Any]):
    """Gives (byte offset, line) for each line, without its line end. This is a job's default input format.

    encoding: that of the files. With None the lines are bytes. Default: "utf-8".
    errors: what to do with undecodable bytes, as for `open()`. Default: "strict".
    delimiter: the text or bytes that end a line. Default: any of LF, CRLF and CR.
    keep_bom: whether to keep a leading UTF-8 byte order mark. Default: False.
    max_record_size: a longer line is an error. It may be up to "512MB". Default: "256MB".
    recursive: whether to read the folders inside input folders. Default: False.
    """

    __mrengine_native__ = True


class ParagraphInputFormat(TextInputFormat):
    """Gives (byte offset, paragraph) for each run of lines that are not blank, joined by one space.

    `encoding`, `errors`, `max_record_size` and `recursive` are as for TextInputFormat.
    """

    __mrengine_native__ = True

    def __init__(
        self,
        *,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        max_record_size: Size = MAX_RECORD_SIZE,
        recursive: bool = False,
    ) -> None:
        super().__init__(encoding=encoding, errors=errors, max_record_size=max_record_size, recursive=recursive)

    def reader(self, split: FileSplit, context: Context) -> RecordReader[int, Any]:
        return ParagraphRecordReader(split, context, self.text_options)

    def stream_cutter(self, split: FileSplit) -> Cutter | None:
        return _cut_after(rb"(?:\n|\r(?!\n))[ \t]*(?:\r?\n|\r(?=[^\n]))")


def _cut_after(pattern: bytes) -> Cutter:
    search = re.compile(pattern).search

    def cut(block: bytes, min_offset: int) -> int:
        match = search(block, max(0, min_offset - 1))
        return match.end() if match else -1

    return cut
