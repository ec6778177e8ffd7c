"""Pairs as lines of text."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple

from engine.errors import JobError, OutputError
from engine.formats.file_output import FileOutputFormat
from engine.formats.output import OutputTask, RecordWriter, SinkWriter
from engine.formats.text._writer import TextWriter
from engine.storage.encodings import checked_encoding


class _Layout(NamedTuple):
    """What a `TextWriter` knows of its lines, by the same names."""

    keyed_width: int
    heading_width: int
    wrote_keyless: bool


class _NotingWriter(SinkWriter):
    """Tells the commit about its lines, since one task cannot know whether those of the others have keys."""

    def __init__(self, lines: TextWriter, stream: BinaryIO, task: OutputTask) -> None:
        super().__init__(lines, stream)
        self._lines, self._task = lines, task

    def close(self) -> None:
        super().close()
        self._task.note = _Layout(self._lines.keyed_width, self._lines.heading_width, self._lines.wrote_keyless)


class TextOutputFormat(FileOutputFormat):
    """Writes a `key<TAB>value` line for each pair, with tuples as fields. This is a job's default output format.

    A None value is left out with its separator. So is a None key if no line has a key. Among other keys it is an empty
    field.

    separator: what stands between fields. Default: a tab.
    raw: whether to allow a line break in a field, or a separator in any but the last. Default: they are errors.
    missing_key: the text that is always written for a None key. Default: none.
    encoding, errors: as for `open()`. Default: "utf-8" and "strict".
    compression: a codec's name or extension, such as "gzip" or ".zst". Default: none.
    """

    joinable = __mrengine_native__ = True
    missing_key: str | None = None

    def __init__(
        self,
        *,
        separator: str | bytes = "\t",
        raw: bool = False,
        missing_key: str | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        compression: str | None = None,
    ) -> None:
        super().__init__(compression=compression)
        self.separator = separator.encode("utf-8", "surrogateescape") if isinstance(separator, str) else separator
        self.raw = raw
        if not isinstance(missing_key, str | None):
            raise JobError(f"missing_key must be a str, not {missing_key!r}")
        self.missing_key = missing_key
        self.encoding = "utf-8-sig" if encoding == "utf-8-sig" else checked_encoding(encoding, errors)
        self.errors = errors
        if "".encode(self.encoding):  # Each piece would start with a byte order mark.
            self.joinable = False

    def writer(self, task: OutputTask) -> RecordWriter:
        stream = self.open(task)
        write = stream.write if self.encoding == "utf-8" else self._encoding(stream.write)
        lines = TextWriter(task.meter, write, self.separator, self.raw, None, self._surrogates(), self.missing_key)
        lines.align_missing_keys(may_have_heading=task.piece == 0)
        return _NotingWriter(lines, stream, task)

    def commit(self, tasks: Sequence[OutputTask]) -> None:
        """Fail if lines with no key were written out of sight of the lines that have one."""
        outputs: dict[str, list[OutputTask]] = {}
        for task in tasks:
            if isinstance(task.note, _Layout):
                outputs.setdefault(re.sub(r"-\d+$", "", task.name), []).append(task)
        for same_output in outputs.values():
            width = next(filter(None, (task.note.keyed_width for task in same_output)), 0)
            for task in same_output if width else ():
                if task.note.wrote_keyless or task.note.heading_width not in (0, width):
                    raise OutputError(
                        f"{task.name} has lines whose key is None, while other lines have a key, so their values "
                        'would read back as keys; use TextOutputFormat(missing_key="") to write an empty field there, '
                        "or raw=True to leave it out"
                    )

    def _surrogates(self) -> str:
        """Return the error handler for surrogates. Escaped bytes are restored unless `errors` says otherwise."""
        return "surrogateescape" if self.errors == "strict" else self.errors

    def _encoding(self, write: Callable[[bytes], object]) -> Callable[[memoryview], object]:
        encoder = codecs.getincrementalencoder(self.encoding)(self.errors)
        decoding = "surrogatepass" if self.errors == "surrogatepass" else "surrogateescape"

        def encode(lines: memoryview) -> None:
            try:
                write(encoder.encode(str(lines, "utf-8", decoding)))
            except UnicodeEncodeError as error:
                raise OutputError(
                    f"{error.object[error.start]!r} cannot be written as {self.encoding}; "
                    "give the output format another encoding= or errors="
                ) from error

        return encode
