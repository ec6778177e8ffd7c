"""Pairs as lines of text."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from engine.errors import JobError, OutputError
from engine.formats.file_output import FileOutputFormat
from engine.formats.output import OutputTask, RecordWriter, SinkWriter
from engine.formats.text._writer import TextWriter
from engine.storage.compression import Codec, codec_named
from engine.storage.encodings import checked_encoding


class _Layout(NamedTuple):
    """What a task wrote. The first four fields are those of its `TextWriter`, and sizes are in bytes."""

    key_fields: int
    keyed_width: int
    heading_width: int
    wrote_keyless: bool
    heading_size: int
    keyless_size: int
    """Of the lines that were written out before any line had a key, with the heading."""
    size: int

    def is_shifted(self, width: int) -> bool:
        """Whether some of its lines lack the key of an output whose lines have `width` columns."""
        return self.wrote_keyless or self.heading_width not in (0, width)


class _NotingWriter(SinkWriter):
    """Tells the commit about its lines, since one task cannot know whether those of the others have keys."""

    def __init__(self, lines: TextWriter, stream: "_MeasuredStream", task: OutputTask) -> None:
        super().__init__(lines, stream.stream)
        self._lines, self._measured, self._task = lines, stream, task

    def close(self) -> None:
        super().close()
        lines, measured = self._lines, self._measured
        measured.lines = None  # The cycle would keep the writer's buffers until a collection.
        self._task.note = _Layout(
            lines.key_fields,
            lines.keyed_width,
            lines.heading_width,
            lines.wrote_keyless,
            measured.heading_size,
            measured.keyless_size,
            measured.size,
        )


class _MeasuredStream:
    """Counts the bytes that a `TextWriter` writes."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.heading_size = self.keyless_size = self.size = 0
        self.lines: TextWriter | None = None

    def write(self, data: bytes | memoryview) -> None:
        self.stream.write(data)
        self.size += len(data)
        if self.lines is not None and not self.lines.keyed_width:
            self.keyless_size = self.size
            self.heading_size = self.heading_size or bytes(data).find(b"\n") + 1


def _keyed_outputs(tasks: Sequence[OutputTask]) -> Iterator[tuple[_Layout, list[OutputTask]]]:
    """For the parts, and for each extra output: the layout of the first task that wrote a key, and all the tasks."""
    outputs: dict[str, list[OutputTask]] = {}
    for task in tasks:
        if isinstance(task.note, _Layout):
            outputs.setdefault(re.sub(r"-\d+$", "", task.name), []).append(task)
    for same_output in outputs.values():
        if keyed := next((task.note for task in same_output if task.note.keyed_width), None):
            yield keyed, same_output


def keep_for_aligning(kept: list[OutputTask], tasks: Iterable[OutputTask]) -> None:
    """Add tasks for the commit, less the finished parts that tell it nothing new. There may be 65,535 of those."""
    for task in tasks:
        if not (isinstance(task.note, _Layout) and task.note.size):
            continue
        if len(kept) > 1 and all(other.name.startswith("part-") for other in (*kept[-2:], task)):
            before, last = kept[-2:]
            if before.name != last.name != task.name and not (before.note.keyless_size or last.note.keyless_size):
                kept.pop()
        kept.append(task)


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
        stream = _MeasuredStream(self.open(task))
        write = stream.write if self.encoding == "utf-8" else self._encoding(stream.write)
        lines = TextWriter(task.meter, write, self.separator, self.raw, None, self._surrogates(), self.missing_key)
        lines.align_missing_keys(may_have_heading=task.piece == 0)
        stream.lines = lines
        return _NotingWriter(lines, stream, task)

    def align_keyless_lines(self, tasks: Sequence[OutputTask], folder: Path) -> None:
        """Give empty key fields to the lines in the staged `folder` that were written out of sight of any key."""
        if "\n".encode(self.encoding) != b"\n":
            return
        codec = None if self.compression is None else codec_named(self.compression)
        for keyed, same_output in _keyed_outputs(tasks):
            files: dict[str, list[OutputTask]] = {}
            for task in same_output:
                files.setdefault(task.name + (codec.extension if codec else ""), []).append(task)
            for name, pieces in files.items():
                if any(task.note.is_shifted(keyed.keyed_width) for task in pieces) and (folder / name).exists():
                    self._align_file(folder / name, codec, pieces, keyed)

    def _align_file(self, path: Path, codec: Codec | None, pieces: list[OutputTask], keyed: _Layout) -> None:
        from engine.formats.text.aligning import Stretch, align

        stretches, start = [], 0
        for task in pieces:
            note = task.note
            if note.is_shifted(keyed.keyed_width):
                heading = note.heading_size if note.heading_width == keyed.keyed_width else 0
                stretches.append(Stretch(start + heading, start + note.keyless_size))
            start += note.size
        separator = str(self.separator, "utf-8", "surrogateescape").encode(self.encoding, self._surrogates())
        blank_fields = keyed.key_fields - (keyed.key_fields == keyed.keyed_width)  # Keys alone have no values.
        if align(path, codec, start, stretches, separator * keyed.key_fields, separator * blank_fields):
            for task in pieces:
                task.note = task.note._replace(wrote_keyless=False, heading_width=0)

    def commit(self, tasks: Sequence[OutputTask]) -> None:
        """Fail if lines lack their key where they could not be aligned afterwards, as in a stream."""
        for keyed, same_output in _keyed_outputs(tasks):
            for task in same_output:
                if task.note.is_shifted(keyed.keyed_width):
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
