"""Splits of files, and the streams that they are read from."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from engine._core.intake import OpenFile
from engine.context import current_context
from engine.errors import EngineError, InputError, describe, explain
from engine.formats.compression import Codec, codec_of
from engine.formats.encodings import LineCounter, Transcoder
from engine.formats.input import InputSplit
from engine.formats.listing import STANDARD_INPUT
from engine.formats.urls import is_url

_LARGE_FILE = 256 << 10


class FileSplit(InputSplit):
    """Bytes [start, start + length) of a file. It has each record that starts in (start, start + length], or at 0."""

    path: str

    def __init__(self, path: str, start: int, length: int, file_size: int | None = 0, **details: Any) -> None:
        """`details` set the attributes that this class and its subclasses give defaults for."""
        self.path, self.start, self.length = path, start, length
        self.file_size = file_size
        """When the file was listed. None for a pipe, which can be read only once."""
        for name, value in details.items():
            getattr(type(self), name)  # refuses a misspelt one
            setattr(self, name, value)

    whole: bool = False
    """Whether its records are all those of `open()`, however long that is."""
    transcoding: tuple[str, str] | None = None
    """The encoding and the errors option of a file that `open()` turns into UTF-8."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r}, {self.start}, {self.length})"

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only from its beginning."""
        return self.file_size is None or self.transcoding is not None or codec_of(self.path) is not None

    def open(self) -> BinaryIO:
        """The file's decompressed bytes, from the first. A failure to read them is an InputError."""
        return self.open_metered()[0]

    def open_metered(self) -> tuple[BinaryIO, "StoredBytes"]:
        """That stream, and the one under it, which knows how far the file has been read."""
        stored = StoredBytes(self.path, self.file_size, range(self.start, self.start + self.length))
        stream: BinaryIO = io.BufferedReader(stored)
        if (codec := codec_of(self.path)) is not None:
            stream = io.BufferedReader(_PlainBytes(codec, stream, stored))
        if self.transcoding is not None:
            stream = io.BufferedReader(Transcoder(stream, *self.transcoding, self.path))
        return stream, stored

    def lines_at(self, offsets: Iterable[int]) -> Iterator[int]:
        """The line of each of some ascending offsets. It reads the file again, so that nothing counts in advance."""
        with self.open() as stream:
            counter, position = self._first_line()
            for offset in offsets:
                while position < offset and (data := stream.read(min(offset - position, 1 << 20))):
                    counter.add(data)
                    position += len(data)
                yield counter.line

    def _first_line(self) -> tuple[LineCounter, int]:
        return LineCounter(), 0


class Piece(FileSplit):
    """Whole records that were cut from a stream into a scratch file. `start` is their offset in the plain bytes."""

    file: str = ""
    first_line: int = 1
    stored_length: int = 0
    """How many of the input file's own bytes they took."""
    note: Any = None
    """What its cutter had in its attribute `note` when the piece was cut, such as the file's header."""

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
    """A file as it is stored. It is an error if it ends before `size`. `wanted` is the part to be read."""

    open_file: OpenFile | None = None
    """Lets a scanner read a large local file past this stream, whose `position` then stays behind."""

    def __init__(self, path: str, size: int | None, wanted: range = range(0)) -> None:
        self.path, self.size, self.position = path, size, 0
        self._file: io.RawIOBase | None = None
        if is_url(path):
            from engine.formats.remote import RemoteFile

            self._file = RemoteFile(path, size, wanted)
            return
        try:
            self._file = io.FileIO(0, closefd=False) if path == STANDARD_INPUT else io.FileIO(in_working_folder(path))
        except OSError as error:
            raise explain(InputError, "read the input", error, path) from error
        if size is not None and size > _LARGE_FILE:
            self.open_file = OpenFile(self._file.fileno())

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.size is not None

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert self._file is not None
        self.position = self._file.seek(offset, whence)
        return self.position

    def readinto(self, buffer: Any) -> int:
        assert self._file is not None
        try:
            while (size := self._file.readinto(buffer)) is None:  # a pipe that someone made non-blocking
                import select

                select.select([self._file], [], [])
        except OSError as error:
            raise explain(InputError, "read the input", error, self.path) from error
        self.position += size
        if not size and self.position < (self.size or 0) and len(buffer):
            raise InputError(
                f"the file had {self.size:,} bytes when the job began, and has shrunk; "
                "run the job again when nothing is changing its input",
                path=self.path,
            )
        return size

    def close(self) -> None:
        if self.open_file is not None:
            self.open_file.descriptor = -1
        if self._file is not None:
            self._file.close()
        super().close()


class _PlainBytes(io.RawIOBase):
    """Decompresses, and turns whatever the codec raises into an error with the file and the position."""

    def __init__(self, codec: Codec, compressed: BinaryIO, stored: StoredBytes) -> None:
        self._chunks = codec.plain_chunks(compressed)
        self._ready = memoryview(b"")
        self._stored, self._codec, self._position = stored, codec.name, 0
        self._failure: EngineError | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        ready = self._ready or memoryview(self._next_chunk())
        size = min(len(buffer), len(ready))
        buffer[:size], self._ready = ready[:size], ready[size:]
        self._position += size
        return size

    def _next_chunk(self) -> bytes:
        if self._failure is None:  # afterwards the chunks would seem to have ended
            try:
                return next(self._chunks, b"")
            except MemoryError:
                raise
            except EngineError as error:
                self._failure = error
            except Exception as error:
                self._failure = InputError(
                    f"the {self._codec} data is damaged or cut short before byte {self._stored.position:,}, "
                    f"after {self._position:,} plain bytes ({describe(error)})"
                )
                self._failure.__cause__ = error
        self._failure.path = self._stored.path
        raise self._failure

    def close(self) -> None:
        self._stored.close()
        super().close()
