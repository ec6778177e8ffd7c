"""Compressed files, known by their extension. Each codec's library is imported when it is first used."""

import io
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, BinaryIO, NamedTuple, Protocol

from engine.errors import JobError
from engine.formats import hadoop_blocks

_READ_SIZE = 256 << 10
_LONGEST_HEADER = 72 << 10
_MOST_XZ_MEMORY = 256 << 20


class Compressor(Protocol):
    def compress(self, data: Any, /) -> bytes: ...
    def flush(self) -> bytes: ...


class Codec(NamedTuple):
    """What a compressor writes can be joined end to end with more of the same, for us and for Hadoop."""

    name: str
    extension: str
    hadoop_names: tuple[str, ...]
    """Of its classes in `org.apache.hadoop.io.compress`."""
    plain_chunks: Callable[[BinaryIO], Iterator[bytes]]
    """The plain bytes of every member of a buffered stream, in chunks of bounded size. Damaged or cut data raises."""
    compressor: Callable[[], Compressor]

    def compressing(self, stream: BinaryIO) -> BinaryIO:
        """A stream that writes one whole member by the time it is closed. It leaves `stream` open."""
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
        if not self._stream.closed:  # a failed task's file is closed under us
            self._stream.write(self._compressor.compress(data))
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            if not self._stream.closed:
                self._stream.write(self._compressor.flush())


def _members(new_decompressor: Callable[[], Any], stream: BinaryIO, padded: bool = False) -> Iterator[bytes]:
    """With `padded`, zero bytes may follow a member."""
    data = stream.read(_READ_SIZE)
    while data:
        decompressor = new_decompressor()
        while True:
            if chunk := decompressor.decompress(data, _READ_SIZE):
                yield chunk
            if decompressor.eof:
                break
            data = stream.read(_READ_SIZE) if decompressor.needs_input else b""
            if decompressor.needs_input and not data and not chunk:
                raise EOFError("it ends in the middle of a member")
        data = decompressor.unused_data
        # ISA-L needs a gzip header in one piece.
        while len(data := data.lstrip(b"\0") if padded else data) < _LONGEST_HEADER:
            if not (more := stream.read(_LONGEST_HEADER)):
                break
            data += more


@cache
def _isal() -> Any:
    import isal.igzip_lib
    import isal.isal_zlib

    return isal


def _gzip_decompressor() -> Any:
    return _isal().igzip_lib.IgzipDecompressor(_isal().igzip_lib.DECOMP_GZIP)


def _zlib_decompressor() -> Any:
    return _isal().igzip_lib.IgzipDecompressor(_isal().igzip_lib.DECOMP_ZLIB)


def _deflate_compressor(window_bits: int) -> Any:
    return _isal().isal_zlib.compressobj(wbits=window_bits)


def _bzip2_decompressor() -> Any:
    import bz2

    return bz2.BZ2Decompressor()


def _bzip2_compressor() -> Compressor:
    import bz2

    return bz2.BZ2Compressor()


def _xz_decompressor() -> Any:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ, _MOST_XZ_MEMORY)


def _xz_compressor() -> Compressor:
    import lzma

    return lzma.LZMACompressor(preset=2)  # 18 MB for each writer; the usual preset takes 94


@cache
def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd_decompressor() -> Any:
    return _zstd().ZstdDecompressor()


def _zstd_compressor() -> Any:
    return _zstd().ZstdCompressor(options={_zstd().CompressionParameter.checksum_flag: 1})


def _in_hadoop_blocks(name: str, hadoop_name: str, blocks: hadoop_blocks.RawCodec) -> Codec:
    chunks, compressor = partial(hadoop_blocks.plain_chunks, blocks), partial(hadoop_blocks.Compressor, blocks)
    return Codec(name, f".{name}", (hadoop_name,), chunks, compressor)


CODECS = [
    Codec(
        "gzip",
        ".gz",
        ("GzipCodec",),
        partial(_members, _gzip_decompressor, padded=True),
        partial(_deflate_compressor, 31),
    ),
    Codec("bzip2", ".bz2", ("BZip2Codec",), partial(_members, _bzip2_decompressor), _bzip2_compressor),
    Codec("xz", ".xz", (), partial(_members, _xz_decompressor, padded=True), _xz_compressor),
    Codec("zstd", ".zst", ("ZStandardCodec",), partial(_members, _zstd_decompressor), _zstd_compressor),
    Codec(
        "deflate",
        ".deflate",
        ("DefaultCodec", "DeflateCodec"),
        partial(_members, _zlib_decompressor),
        partial(_deflate_compressor, 15),
    ),
    _in_hadoop_blocks("snappy", "SnappyCodec", hadoop_blocks.SNAPPY),
    _in_hadoop_blocks("lz4", "Lz4Codec", hadoop_blocks.LZ4),
]
HADOOP_PACKAGE = "org.apache.hadoop.io.compress."
_BY_EXTENSION = {codec.extension: codec for codec in CODECS}


def codec_of(path: str) -> Codec | None:
    return _BY_EXTENSION.get(path[path.rfind(".") :].lower())


def codec_named(name: str) -> Codec:
    """By its name, its extension, or its Hadoop class."""
    wanted = str(name).removeprefix(HADOOP_PACKAGE).lower().lstrip(".")
    for codec in CODECS:
        if wanted in (codec.name, codec.extension[1:], *map(str.lower, codec.hadoop_names)):
            return codec
    raise JobError(f"there is no compression {name!r}; choose from {', '.join(codec.name for codec in CODECS)}")
