"""The codecs. Each codec's library is imported when it is first used."""

import io
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, BinaryIO, NamedTuple, Protocol, cast

from engine.errors import InputError, JobError
from engine.storage import hadoop_blocks
from engine.storage.signatures import compressed_type

_READ_SIZE = 256 << 10
_MAX_HEADER_BYTES = 72 << 10
# A window is the recent plain bytes that a decompressor keeps. What the codecs' usual levels need is always allowed.
_USUAL_WINDOW, _USUAL_XZ_MEMORY = 128 << 20, 256 << 20
MAX_WINDOW = 2 << 30
_MEMORY_ADVICE = "give the job more with memory= (--memory), or fewer workers to share it"


class Compressor(Protocol):
    def compress(self, data: Any, /) -> bytes: ...
    def flush(self) -> bytes: ...


class Codec(NamedTuple):
    """One kind of compression. Its compressors' outputs can be joined end to end, and Hadoop reads them so too."""

    name: str
    hadoop_names: tuple[str, ...]
    """The names of its classes in `org.apache.hadoop.io.compress`."""
    decompress: Callable[[BinaryIO, int], Iterator[bytes]]
    compressor: Callable[[], Compressor]

    @property
    def extension(self) -> str:
        return compressed_type(self.name).extension

    def plain_chunks(self, stream: BinaryIO, max_window: int = MAX_WINDOW) -> Iterator[bytes]:
        """Yield the plain bytes of every member of a buffered stream, in chunks of bounded size.

        Data that may be sound but cannot be read here raises InputError. Any other exception means damage.
        """
        try:
            yield from self.decompress(stream, max_window)
        except ImportError as error:
            raise InputError(
                f"reading {self.name} data needs a module that this Python lacks ({error}); "
                "install it, or decompress the file first"
            ) from error

    def compressing(self, stream: BinaryIO) -> BinaryIO:
        """Return a stream that has written one whole member by the time it is closed. It leaves `stream` open."""
        return io.BufferedWriter(_Compressing(self.compressor(), stream), 64 << 10)

    def compress(self, data: Any) -> bytes:
        compressor = self.compressor()
        return compressor.compress(data) + compressor.flush()


class _Compressing(io.RawIOBase):
    def __init__(self, compressor: Compressor, stream: BinaryIO) -> None:
        self._compressor, self._stream = compressor, stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if not self._stream.closed:  # A failed task's file is closed under us.
            self._stream.write(self._compressor.compress(data))
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            if not self._stream.closed:
                self._stream.write(self._compressor.flush())


def _members(
    new_decompressor: Callable[[int], Any], stream: BinaryIO, max_window: int, padded: bool = False
) -> Iterator[bytes]:
    """Yield the plain bytes of each member, which is a compressed stream that may be followed by another.

    Line ends may follow a member, as `echo` and some servers add them. With `padded`, so may zero bytes.
    """
    data, filler = stream.read(_READ_SIZE), b"\r\n\0" if padded else b"\r\n"
    while data:
        decompressor = new_decompressor(max_window)
        while True:
            if chunk := decompressor.decompress(data, _READ_SIZE):
                yield chunk
            if decompressor.eof:
                break
            data = stream.read(_READ_SIZE) if decompressor.needs_input else b""
            if decompressor.needs_input and not data and not chunk:
                raise EOFError("it ends in the middle of a member")
        data = decompressor.unused_data or b""
        # ISA-L needs a gzip header in one piece.
        while len(data := data.lstrip(filler)) < _MAX_HEADER_BYTES:
            if not (more := stream.read(_MAX_HEADER_BYTES)):
                break
            data += more


@cache
def _isal() -> Any:
    import isal.igzip_lib
    import isal.isal_zlib

    return isal


def _gzip_decompressor(max_window: int) -> Any:
    return _isal().igzip_lib.IgzipDecompressor(_isal().igzip_lib.DECOMP_GZIP)


def _zlib_decompressor(max_window: int) -> Any:
    return _isal().igzip_lib.IgzipDecompressor(_isal().igzip_lib.DECOMP_ZLIB)


def _deflate_compressor(window_bits: int) -> Any:
    return _isal().isal_zlib.compressobj(wbits=window_bits)


def _bzip2_decompressor(max_window: int) -> Any:
    import bz2

    return bz2.BZ2Decompressor()


def _bzip2_compressor() -> Compressor:
    import bz2

    return bz2.BZ2Compressor()


def _xz_chunks(stream: BinaryIO, max_window: int) -> Iterator[bytes]:
    import lzma

    limit = max(max_window, _USUAL_XZ_MEMORY)
    try:
        yield from _members(partial(lzma.LZMADecompressor, lzma.FORMAT_XZ), stream, limit, padded=True)
    except lzma.LZMAError as error:
        if "Memory usage" not in str(error):
            raise
        raise _window_too_long("xz", limit) from error


def _window_too_long(codec: str, limit: int) -> InputError:
    advice = _MEMORY_ADVICE if limit < MAX_WINDOW else "that is the limit, so decompress it first"
    return InputError(f"the {codec} data has a window that needs over {limit >> 20:,} MB of memory; {advice}")


def _xz_compressor() -> Compressor:
    import lzma

    return lzma.LZMACompressor(preset=2)  # This preset takes 18 MB for each writer, and the usual one takes 94.


@cache
def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


class _ZstdDecompressor:
    """Decompresses one frame. A window costs only the part of it that is filled, so a short file may claim any."""

    def __init__(self, max_window: int) -> None:
        self._frame = _zstd().ZstdDecompressor(options={_zstd().DecompressionParameter.window_log_max: 31})
        self._max_window = max(max_window, _USUAL_WINDOW)
        self._window: int | None = None
        self._plain_bytes = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frame, name)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        if self._window is None:
            self._window = _zstd_window(data)
            if self._window > MAX_WINDOW:
                raise _window_too_long("zstd", MAX_WINDOW)
        try:
            chunk: bytes = self._frame.decompress(data, max_length)
        except _zstd().ZstdError as error:
            if "Allocation error" not in str(error):
                raise
            raise InputError(f"the system has no memory for the zstd window of {self._window >> 20:,} MB") from error
        self._plain_bytes += len(chunk)
        if min(self._window, self._plain_bytes) > self._max_window:
            raise InputError(
                f"the zstd data has a window of {self._window >> 20:,} MB, "
                f"and the budget leaves {self._max_window >> 20:,} MB for it; {_MEMORY_ADVICE}"
            )
        return chunk


def _zstd_window(frame: bytes) -> int:
    """Return the window that a frame's header asks for, as in RFC 8878, 3.1.1.1. The library does not tell it."""
    if len(frame) < 6 or not frame.startswith(b"\x28\xb5\x2f\xfd"):
        return 0
    if frame[4] & 0x20:  # The frame is a single segment, whose window is all of it.
        return int(_zstd().get_frame_info(frame).decompressed_size)
    return (8 + (frame[5] & 7)) << (7 + (frame[5] >> 3))


def _zstd_compressor() -> Any:
    return _zstd().ZstdCompressor(options={_zstd().CompressionParameter.checksum_flag: 1})


def _lz4_frame_decompressor(max_window: int) -> Any:
    import lz4.frame

    return lz4.frame.LZ4FrameDecompressor()


def _lz4_chunks(stream: BinaryIO, max_window: int) -> Iterator[bytes]:
    """Yield the plain bytes of either framing, since the lz4 command and Hadoop use one extension for two."""
    buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(cast(Any, stream))
    if compressed_type("lz4").begins(buffered.peek(4)):
        return _members(_lz4_frame_decompressor, buffered, max_window)
    return hadoop_blocks.plain_chunks(hadoop_blocks.LZ4, buffered)


def _snappy_chunks(stream: BinaryIO, max_window: int) -> Iterator[bytes]:
    return hadoop_blocks.plain_chunks(hadoop_blocks.SNAPPY, stream)


CODECS = [
    Codec("gzip", ("GzipCodec",), partial(_members, _gzip_decompressor, padded=True), partial(_deflate_compressor, 31)),
    Codec("bzip2", ("BZip2Codec",), partial(_members, _bzip2_decompressor), _bzip2_compressor),
    Codec("xz", (), _xz_chunks, _xz_compressor),
    Codec("zstd", ("ZStandardCodec",), partial(_members, _ZstdDecompressor), _zstd_compressor),
    Codec(
        "deflate",
        ("DefaultCodec", "DeflateCodec"),
        partial(_members, _zlib_decompressor),
        partial(_deflate_compressor, 15),
    ),
    Codec("snappy", ("SnappyCodec",), _snappy_chunks, partial(hadoop_blocks.Compressor, hadoop_blocks.SNAPPY)),
    Codec("lz4", ("Lz4Codec",), _lz4_chunks, partial(hadoop_blocks.Compressor, hadoop_blocks.LZ4)),
]
HADOOP_PACKAGE = "org.apache.hadoop.io.compress."
CODECS_BY_NAME = {codec.name: codec for codec in CODECS}


def codec_named(name: str) -> Codec:
    """Return the codec that has this name, extension or Hadoop class."""
    wanted = str(name).removeprefix(HADOOP_PACKAGE).lower().lstrip(".")
    for codec in CODECS:
        if wanted in (codec.name, codec.extension[1:], *map(str.lower, codec.hadoop_names)):
            return codec
    raise JobError(f"there is no compression {name!r}; choose from {', '.join(codec.name for codec in CODECS)}")
