"""Which encodings can be cut into records as bytes, and a stream that turns the others into UTF-8."""

import codecs
import io
from functools import cache
from typing import Any, BinaryIO

from engine._core.scan.scanners import count_line_ends
from engine.errors import InputError, JobError


@cache
def checked_encoding(encoding: str, errors: str) -> str:
    """Return the encoding's usual name, or raise a JobError if it or the error handler is unknown."""
    try:
        "".encode(encoding)  # This refuses the codecs that are not for text.
        codecs.lookup_error(errors)
    except LookupError as error:
        raise JobError(str(error)) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


@cache
def extends_ascii(encoding: str) -> bool:
    """Whether an ASCII byte is always that ASCII character, so that a reader can start anywhere."""
    if encoding == "utf-8":
        return True
    try:
        alone = [codecs.getincrementaldecoder(encoding)("replace").decode(bytes([byte])) for byte in range(256)]
    except UnicodeError:
        return False
    return all(alone) and alone[:128] == [chr(byte) for byte in range(128)]


def undecodable(error: UnicodeError, encoding: str, path: str, record: bytes | None = None) -> InputError:
    """Return the error for bytes of a file that are not text in its encoding."""
    what = str(error)
    if isinstance(error, UnicodeDecodeError):
        what = f"{error.reason}: {error.object[error.start : error.end].hex(' ')}"
        if error.start == 0 and error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            what += ", as in the byte order mark of UTF-16"
    failure = InputError(
        f"this is not {encoding} text ({what}); name the file's encoding with encoding= (--encoding), "
        "or say what to do with such bytes with errors= (--errors)",
        path=path,
        record=record and record[:1000],
    )
    failure.__cause__ = error
    return failure


class LineCounter:
    """Follows which line a stream has come to."""

    def __init__(self, line: int = 1) -> None:
        self.line = line
        self._after_cr = False

    def add(self, data: bytes) -> None:
        if data:
            self.line += count_line_ends(data) - (self._after_cr and data.startswith(b"\n"))
            self._after_cr = data.endswith(b"\r")


class Transcoder(io.RawIOBase):
    """Reads a stream in its own encoding, and gives the text as UTF-8 in which surrogates pass."""

    def __init__(self, stream: BinaryIO, encoding: str, errors: str, path: str) -> None:
        self._stream, self._encoding, self._path = stream, encoding, path
        self._decoder = codecs.getincrementaldecoder(encoding)(errors)
        self._ready = memoryview(b"")
        self._lines = LineCounter()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            data = self._stream.read(1 << 18)
            self._ready = memoryview(self._decode(data))
            if not data:
                break
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def _decode(self, data: bytes) -> bytes:
        state = self._decoder.getstate()
        try:
            text = self._decoder.decode(data, final=not data).encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            if len(data) > 1:  # Decoding the data again in halves counts the lines before the fault.
                self._decoder.setstate(state)
                return self._decode(data[: len(data) // 2]) + self._decode(data[len(data) // 2 :])
            failure = undecodable(error, self._encoding, self._path)
            failure.line = self._lines.line
            raise failure from error
        self._lines.add(text)
        return text

    def close(self) -> None:
        self._stream.close()
        super().close()
