"""Compressed files, known by their extension."""

from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from engine.errors import JobError


class Codec(NamedTuple):
    name: str
    extension: str
    decompressing: Callable[[BinaryIO], BinaryIO]
    """The plain bytes of every member of a stream. Damaged or cut data raises. It leaves the stream open."""
    compressing: Callable[[BinaryIO], BinaryIO]
    """A stream that writes one whole member by the time it is closed. It leaves the stream open."""


def _gzip(mode: str) -> Callable[[BinaryIO], BinaryIO]:
    def wrap(stream: BinaryIO) -> BinaryIO:
        import gzip

        return gzip.GzipFile("", mode, fileobj=stream, mtime=0)  # type: ignore[return-value]

    return wrap


CODECS = [Codec("gzip", ".gz", _gzip("rb"), _gzip("wb"))]
_BY_EXTENSION = {codec.extension: codec for codec in CODECS}


def codec_of(path: str) -> Codec | None:
    return _BY_EXTENSION.get(path[path.rfind(".") :].lower())


def codec_named(name: str) -> Codec:
    for codec in CODECS:
        if name.lower().lstrip(".") in (codec.name, codec.extension[1:]):
            return codec
    raise JobError(f"there is no compression {name!r}; choose from {', '.join(codec.name for codec in CODECS)}")
