"""Hadoop's framing of Snappy and LZ4.

A block is its plain length, and then chunks until that is reached. A chunk is its length and raw compressed bytes.
Lengths are big-endian int32. There is no checksum and no end mark.
"""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

from engine.errors import InputError

MAX_CHUNK_BYTES = 64 << 20
_BLOCK_SIZE = 192 << 10  # A block of this size fits Hadoop's buffer of 256 KB even if it does not compress.
_MAX_LZ4_RATIO, _MAX_SNAPPY_RATIO = 255, 32


class RawCodec(NamedTuple):
    compress: Callable[[Any], Any]
    decompress: Callable[[bytes, int], Any]
    """It takes a chunk, and the largest number of plain bytes that the chunk may hold."""


def _compress_snappy(data: Any) -> Any:
    import cramjam

    return cramjam.snappy.compress_raw(data)


def _decompress_snappy(chunk: bytes, max_size: int) -> Any:
    import cramjam

    max_size = min(max_size, _MAX_SNAPPY_RATIO * len(chunk))
    if (size := cramjam.snappy.decompress_raw_len(chunk)) > max_size:
        raise ValueError(f"a chunk claims {size:,} plain bytes, where at most {max_size:,} can be")
    if size > MAX_CHUNK_BYTES:
        raise _too_long()
    return cramjam.snappy.decompress_raw(chunk)


def _compress_lz4(data: Any) -> Any:
    import cramjam

    return cramjam.lz4.compress_block(data, store_size=False)


def _decompress_lz4(chunk: bytes, max_size: int) -> Any:
    import cramjam

    # Given its bound in front of it, the library has no need to guess whether the chunk starts with a size.
    max_size = min(max_size, _MAX_LZ4_RATIO * len(chunk))
    plain = bytearray(min(max_size, MAX_CHUNK_BYTES))
    try:
        return memoryview(plain)[: cramjam.lz4.decompress_block_into(len(plain).to_bytes(4, "little") + chunk, plain)]
    except cramjam.DecompressionError as error:
        if max_size > len(plain):
            raise _too_long() from error
        raise


SNAPPY = RawCodec(_compress_snappy, _decompress_snappy)
LZ4 = RawCodec(_compress_lz4, _decompress_lz4)


def plain_chunks(codec: RawCodec, stream: BinaryIO) -> Iterator[bytes]:
    head = stream.read(4)
    while head:
        left = int.from_bytes(_whole(head, 4))
        while left:
            size = int.from_bytes(_whole(stream.read(4), 4))
            # Only a chunk whose bytes are there can be too long. If they are not, its length is damaged.
            chunk = stream.read(min(size, MAX_CHUNK_BYTES + 1))
            if len(chunk) > MAX_CHUNK_BYTES:
                raise _too_long()
            if not 0 < size <= MAX_CHUNK_BYTES:
                raise ValueError(
                    f"a chunk claims {size:,} bytes that are not there; the limit is {MAX_CHUNK_BYTES >> 20} MB"
                )
            plain = codec.decompress(_whole(chunk, size), left)
            left -= len(plain)
            if len(plain):
                yield bytes(plain)
        head = stream.read(4)


def _too_long() -> InputError:
    return InputError(
        f"a chunk seems to be over the limit of {MAX_CHUNK_BYTES >> 20} MB; "
        "write the file with a smaller buffer (io.compression.codec.snappy.buffersize or .lz4.buffersize)"
    )


def _whole(data: bytes, size: int) -> bytes:
    if len(data) < size:
        raise EOFError("it ends in the middle of a block")
    return data


class Compressor:
    """Frames and compresses data. It writes no empty block, which Hadoop would take for the end of a joined file."""

    def __init__(self, codec: RawCodec) -> None:
        self._codec = codec

    def compress(self, data: Any) -> bytes:
        parts = []
        with memoryview(data) as view:
            for start in range(0, len(view), _BLOCK_SIZE):
                plain = bytes(view[start : start + _BLOCK_SIZE])
                chunk = self._codec.compress(plain)
                parts += [len(plain).to_bytes(4), len(chunk).to_bytes(4), chunk]
        return b"".join(parts)

    def flush(self) -> bytes:
        return b""
