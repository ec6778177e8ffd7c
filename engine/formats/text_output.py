"""Pairs as lines of text."""

import codecs
from collections.abc import Callable

from engine._core.text_writer import TextWriter
from engine.errors import OutputError
from engine.formats.encodings import checked_encoding
from engine.formats.file_output import FileOutputFormat
from engine.formats.output import OutputTask, RecordWriter, SinkWriter


class TextOutputFormat(FileOutputFormat):
    """`key<TAB>value` lines, with tuples as fields. A None key or value is left out with its separator.

    A line break in a field, or a separator in any but the last, is an error unless `raw` is set.
    """

    joinable = native = True

    def __init__(
        self,
        *,
        separator: str | bytes = "\t",
        raw: bool = False,
        encoding: str = "utf-8",
        errors: str = "strict",
        compression: str | None = None,
    ) -> None:
        super().__init__(compression=compression)
        self.separator = separator.encode("utf-8", "surrogateescape") if isinstance(separator, str) else separator
        self.raw = raw
        self.encoding = "utf-8-sig" if encoding == "utf-8-sig" else checked_encoding(encoding, errors)
        self.errors = errors
        if "".encode(self.encoding):  # each piece would start with a byte order mark
            self.joinable = False

    def writer(self, task: OutputTask) -> RecordWriter:
        stream = self.open(task)
        write = stream.write if self.encoding == "utf-8" else self._encoding(stream.write)
        return SinkWriter(TextWriter(task.meter, write, self.separator, self.raw), stream)

    def _encoding(self, write: Callable[[bytes], object]) -> Callable[[memoryview], object]:
        encoder = codecs.getincrementalencoder(self.encoding)(self.errors)

        def encode(lines: memoryview) -> None:
            try:
                write(encoder.encode(str(lines, "utf-8", "surrogateescape")))
            except UnicodeEncodeError as error:
                raise OutputError(
                    f"{error.object[error.start]!r} cannot be written as {self.encoding}; "
                    "give the output format another encoding= or errors="
                ) from error

        return encode
