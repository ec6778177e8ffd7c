"""Splits of files, and the streams that they are read from."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

from engine._core.scan.intake import OpenFile
from engine.context import current_context
from engine.errors import EngineError, InputError, describe, failed_to
from engine.formats.input import InputSplit
from engine.storage.compression import CODECS_BY_NAME, MAX_WINDOW, Codec
from engine.storage.encodings import LineCounter, Transcoder
from engine.storage.listing import STANDARD_INPUT
from engine.storage.signatures import (
    SIGNATURE_BYTES,
    Expected,
    check_content,
    compressed_type,
    compression_of,
    type_by_name,
)
from engine.storage.urls import is_url
from engine.storage.versions import Version, changed, check_version, local_version

_LARGE_FILE_BYTES = 256 << 10
_PLAIN_TEXT = re.compile(rb"[^\x00-\x08]{16}")


class FileSplit(InputSplit):
    """The `length` bytes from offset `start` of the file at `path`.

    A record belongs to the split if it starts after `start` and no later than `start + length`, or at 0 in the first
    split. `open()` gives the whole file, so that a reader can finish its last record.
    """

    path: str

    def __init__(self, path: str, start: int, length: int, file_size: int | None = 0, **details: Any) -> None:
        """`file_size` is the file's size when it was listed, or None for a pipe, which can be read only once.

        `details` set the attributes that this class and its subclasses give defaults for.
        """
        self.path, self.start, self.length = path, start, length
        self.file_size = file_size
        for name, value in details.items():
            getattr(type(self), name)  # This refuses a misspelt name.
            setattr(self, name, value)

    whole: bool = False
    """Whether its records are all those of `open()`, however long that is."""
    transcoding: tuple[str, str] | None = None
    """The encoding and the errors option of a file that `open()` turns into UTF-8."""
    version: Version | None = None
    """The file as it was listed. `open()` gives those bytes and no more, or fails."""
    expected: Expected = Expected.RAW
    """What `open()` makes of the file's first bytes. A later split of a plain file has no need to look at them."""
    is_compressed: bool = False
    """Whether the first bytes have been seen to be a codec's, whatever the name."""
    max_window: int = MAX_WINDOW
    """How many plain bytes a decompressor may keep."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r}, {self.start}, {self.length})"

    @property
    def is_stream(self) -> bool:
        """Whether the file can be read only from its beginning, as a pipe or a compressed file can."""
        return (
            self.file_size is None
            or self.transcoding is not None
            or self.is_compressed
            or bool(type_by_name(self.path))
        )

    def can_be_cut(self) -> bool:
        """Return whether splits of this whole file can each be read alone. This opens the file to see."""
        if self.is_stream:
            return False
        with StoredBytes(self.path, self.file_size, version=self.version) as stored:
            start = stored.first_bytes()
        self.is_compressed = compression_of(self.path, start, Expected.ANYTHING) is not None
        if not self.is_compressed:
            check_content(self.path, start, self.expected)
        return not self.is_compressed

    def part(self, start: int, length: int) -> "FileSplit":
        """Return the split of `length` bytes from `start`, in the same version of this plain file."""
        return FileSplit(self.path, start, length, self.file_size, version=self.version)

    def share_of(self, byte_count: float) -> float:
        """Return the share of this split that so many bytes are, from 0 to 1."""
        return min(1.0, max(0.0, byte_count / max(1, self.length)))

    def open(self) -> BinaryIO:
        """Return a binary stream of the file's decompressed bytes, from the first. A failed read is an InputError."""
        return self.open_metered()[0]

    def open_metered(self) -> tuple[BinaryIO, "StoredBytes"]:
        """Return the stream of `open()`, and the one under it, which knows how far the file has been read."""
        stored = StoredBytes(self.path, self.file_size, range(self.start, self.start + self.length), self.version)
        try:
            stream: BinaryIO = io.BufferedReader(self._decompressed(stored))
        except BaseException:
            stored.close()
            raise
        if self.transcoding is not None:
            stream = io.BufferedReader(Transcoder(stream, *self.transcoding, self.path))
        return stream, stored

    def _decompressed(self, stored: "StoredBytes") -> io.RawIOBase:
        if self.expected is Expected.RAW and not type_by_name(self.path):
            return stored
        start = stored.first_bytes()
        if (codec := compression_of(self.path, start, self.expected)) is None:
            check_content(self.path, start, self.expected)
            return stored
        self.is_compressed = True
        plain = _PlainBytes(CODECS_BY_NAME[codec], stored, start, self.max_window)
        if self.expected is not Expected.RAW:
            check_content(self.path, plain.first_bytes(), self.expected)
        return plain

    def lines_at(self, offsets: Iterable[int]) -> Iterator[int]:
        """Yield the line number at each of some ascending offsets, by reading the file again."""
        with self.open() as stream:
            counter, position = self._first_line()
            for offset in offsets:
                while position < offset and (data := stream.read(min(offset - position, 1 << 20))):
                    counter.add(data)
                    position += len(data)
                yield counter.line

    def _first_line(self) -> tuple[LineCounter, int]:
        return LineCounter(), 0


class StreamChunk(FileSplit):
    """Whole records that were cut from a stream into a scratch file. `start` is their offset in the plain bytes."""

    file: str = ""
    first_line: int = 1
    stored_length: int = 0
    """How many of the input file's own bytes these records took."""
    note: Any = None
    """What its cutter had in its attribute `note` when the chunk was cut, such as the file's header."""

    @property
    def is_stream(self) -> bool:
        return False

    def open_metered(self) -> tuple[BinaryIO, "StoredBytes"]:
        stored = StoredBytes(self.file, self.length)
        return io.BufferedReader(stored), stored

    def _first_line(self) -> tuple[LineCounter, int]:
        return LineCounter(self.first_line), self.start


def in_working_folder(path: str) -> str:
    context = current_context.get(None)
    return path if context is None or path.startswith(os.sep) else os.path.join(context.working_folder, path)


class StoredBytes(io.RawIOBase):
    """A file as it is stored. It is an error if it ends before `size`. `wanted` is the part to be read.

    With a `version`, it ends where that one did, and fails rather than give the bytes of another.
    """

    open_file: OpenFile | None = None
    """Lets a scanner read a large local file past this stream, whose `position` then stays behind."""

    def __init__(self, path: str, size: int | None, wanted: range = range(0), version: Version | None = None) -> None:
        self.path, self.size, self.position = path, size, 0
        self._file: io.RawIOBase | None = None
        self._listed = None if is_url(path) else version  # A RemoteFile checks its own.
        self._known = version and Version(*version[:-1])
        self._peeked = b""
        if is_url(path):
            from engine.storage.remote import RemoteFile

            self._file = RemoteFile(path, size, wanted, version=version)
            return
        try:
            self._file = io.FileIO(0, closefd=False) if path == STANDARD_INPUT else io.FileIO(in_working_folder(path))
            if size is not None and size > _LARGE_FILE_BYTES:
                self._check_version()
                descriptor = self._file.fileno()
                self.open_file = OpenFile(descriptor, size, self._known or local_version(os.fstat(descriptor)))
        except OSError as error:
            raise failed_to(InputError, "read the input", error, path) from error

    def first_bytes(self) -> bytes:
        """Return enough of the start to know the file by. Call it before any read, which gives these bytes again."""
        start = b""
        while len(start) < SIGNATURE_BYTES and (more := self.read(SIGNATURE_BYTES - len(start))):
            start += more
        if self.seekable():
            self.seek(0)
        else:
            self._peeked, self.position = start, 0
        return start

    def _check_version(self) -> None:
        if self._listed is not None:
            assert self._file is not None and self._known is not None
            descriptor = self._file.fileno()
            self._known = check_version(
                self._listed,
                lambda: local_version(os.fstat(descriptor)),
                partial(os.pread, descriptor),
                self.path,
                self._known,
            )

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.size is not None

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert self._file is not None
        if whence == os.SEEK_END and self._listed is not None:
            offset, whence = self._listed.size + offset, os.SEEK_SET
        self.position = self._file.seek(offset, whence)
        return self.position

    def readinto(self, buffer: Any) -> int:
        size = self._read_peeked(buffer) if self._peeked else self._read_file(buffer)
        self.position += size
        if not size and self.position < (self.size or 0) and len(buffer):
            raise changed(self.path, f"had {self.size:,} bytes when the job began, and has shrunk")
        return size

    def _read_peeked(self, buffer: Any) -> int:
        size = min(len(buffer), len(self._peeked))
        buffer[:size], self._peeked = self._peeked[:size], self._peeked[size:]
        return size

    def _read_file(self, buffer: Any) -> int:
        assert self._file is not None
        if self._listed is not None:
            if self.position >= self._listed.size > 0:
                return 0
            buffer = memoryview(buffer)[: max(0, self._listed.size - self.position)]
        try:
            while (size := self._file.readinto(buffer)) is None:  # Someone has made the pipe non-blocking.
                import select

                select.select([self._file], [], [])
            self._check_version()
        except OSError as error:
            raise failed_to(InputError, "read the input", error, self.path) from error
        return size

    def close(self) -> None:
        if self.open_file is not None:
            self.open_file.descriptor = -1
        if self._file is not None:
            self._file.close()
        super().close()


class _PlainBytes(io.RawIOBase):
    """Decompresses, and turns whatever the codec raises into an error with the file and the position."""

    def __init__(self, codec: Codec, stored: StoredBytes, start: bytes, max_window: int) -> None:
        self._compressed = io.BufferedReader(stored)
        self._chunks = codec.plain_chunks(self._compressed, max_window)
        self._start = start
        self._ready = memoryview(b"")
        self._stored, self._codec, self._position = stored, codec.name, 0
        self._failure: EngineError | None = None

    def first_bytes(self) -> bytes:
        """Return enough of the plain bytes to know the content by. The first read gives them again."""
        start = b""
        while len(start) < SIGNATURE_BYTES and (more := self._next_chunk()):
            start += more
        self._ready = memoryview(start)
        return start[:SIGNATURE_BYTES]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        ready = self._ready or memoryview(self._next_chunk())
        size = min(len(buffer), len(ready))
        buffer[:size], self._ready = ready[:size], ready[size:]
        self._position += size
        return size

    def _next_chunk(self) -> bytes:
        if self._failure is None:  # A failure is kept, since after one the chunks would seem to have ended.
            try:
                return next(self._chunks, b"")
            except MemoryError:
                raise
            except EngineError as error:
                self._failure = error
            except Exception as error:
                self._failure = InputError(self._describe_damage(error))
                self._failure.__cause__ = error
        self._failure.path = self._stored.path
        raise self._failure

    def _describe_damage(self, error: Exception) -> str:
        kind = compressed_type(self._codec)
        if kind.signature and not kind.begins(self._start) and _PLAIN_TEXT.match(self._start):
            return (
                f"the name says {self._codec}, but the file does not start as {self._codec} data does; "
                f"if it is not compressed, take {kind.extension} off its name"
            )
        return (
            f"the {self._codec} data is damaged or cut short before byte {self._stored.position:,}, "
            f"after {self._position:,} plain bytes ({describe(error)})"
        )

    def close(self) -> None:
        self._stored.close()
        super().close()
