"""Standard input as the split of `mrengine task map`. Under a streaming job it stands for part of a file."""

import os
from typing import Any, BinaryIO

from engine.errors import JobError
from engine.formats.file_split import FileSplit, StoredBytes
from engine.formats.input import InputFormat
from engine.formats.text.input import LineInputFormat, ParagraphInputFormat
from engine.storage.listing import STANDARD_INPUT


class _NamedPipe(FileSplit):
    """Reads `pipe`, but has the path of the file that the bytes come from."""

    def __init__(self, path: str, pipe: FileSplit) -> None:
        super().__init__(path, 0, 0, None, whole=True, transcoding=pipe.transcoding)
        self._pipe = pipe

    def open_metered(self) -> tuple[BinaryIO, StoredBytes]:
        return self._pipe.open_metered()


def piped_splits(format: InputFormat[Any, Any]) -> list[Any]:
    splits = list(format.splits([STANDARD_INPUT], 1 << 62))
    file = os.environ.get("mapreduce_map_input_file")  # noqa: SIM112
    if not file:
        return splits
    path = file.removeprefix("file:")
    if os.environ.get("mapreduce_map_input_start", "0") != "0" and not _takes_any_lines(format):  # noqa: SIM112
        raise JobError(
            f"this map has a later part of the file, and the job's {type(format).__name__} needs all of it; "
            f"add -D mapreduce.input.fileinputformat.split.minsize={1 << 50} to the streaming job",
            path=path,
        )
    return [_NamedPipe(path, split) if type(split) is FileSplit else split for split in splits]


def _takes_any_lines(format: InputFormat[Any, Any]) -> bool:
    """Whether each line is a record, and none is a header."""
    if (
        not isinstance(format, LineInputFormat)
        or isinstance(format, ParagraphInputFormat)
        or format.text_options.delimiter
    ):
        return False
    table = getattr(format, "_options", None)
    return table is None or table.takes_any_lines
