"""The base of formats that write one file for each part."""

from typing import BinaryIO

from engine.formats.output import OutputFormat, OutputTask
from engine.storage.compression import codec_named


class FileOutputFormat(OutputFormat):
    """The base of formats that write one file for each part.

    A subclass defines `writer(task)`. That writer writes to `self.open(task)` and nowhere else, and closes it.
    """

    retry_safe = True
    compression: str | None = None

    def __init__(self, *, compression: str | None = None) -> None:
        """`compression` is the name or the extension of a codec, such as "gzip" or ".gz". Default: none."""
        self.compression = None if compression is None else codec_named(compression).name

    def open(self, task: OutputTask) -> BinaryIO:
        """Return the binary stream of the task's part. With `compression` it compresses, and the name shows that."""
        if self.compression is None:
            return task.open()
        codec = codec_named(self.compression)
        return codec.compressing(task.open(codec.extension))
