"""What a file is, by its name and by its first bytes."""

import re
from enum import Enum, auto
from typing import NamedTuple

from engine.errors import InputError

SIGNATURE_BYTES = 512


class Expected(Enum):
    """What a reader takes a file for."""

    RAW = auto()
    """Only the name can ask for decompression, since the reader may want any kind of file as it is."""
    ANYTHING = auto()
    """Compressed data is known by its first bytes too."""
    LINES = auto()
    """Archives, workbooks and the like are also refused."""
    TEXT = auto()
    """The encoding extends ASCII, so UTF-16 and UTF-32 are refused as well."""


class FileType(NamedTuple):
    description: str
    signature: bytes | None
    """A pattern for the first bytes. No ordinary text matches it."""
    advice: str = ""
    codec: str | None = None
    extension: str = ""
    is_text: bool = False

    def begins(self, start: bytes) -> bool:
        return self.signature is not None and re.match(self.signature, start, re.DOTALL) is not None

    def refusal(self, path: str) -> InputError:
        return InputError(
            f"this is {self.description}; {self.advice}", path=str(path), line=1 if self.is_text else None
        )


_UNPACK = "unpack it, and give the files that it holds"
_EXPORT = "export its data as CSV or JSON Lines"
_DECOMPRESS = "decompress it with that tool, into a file or into standard input (-)"
_SKIPPABLE_FRAME = rb"[\x50-\x5f]\x2a\x4d\x18"


def _compressed(codec: str, signature: bytes | None, extension: str) -> FileType:
    advice = f"decompress it first, or end its name with {extension} if it is compressed only once"
    return FileType(f"data compressed with {codec}", signature, advice, codec, extension)


def _wide_text(encoding: str, signature: bytes, remark: str = "") -> FileType:
    advice = f'give encoding="{encoding}" (--encoding {encoding})'
    return FileType(f"{encoding.upper()} text{remark}", signature, advice, is_text=True)


# The first match counts.
_TYPES = [
    _compressed("gzip", rb"\x1f\x8b\x08[\x00-\x1f]", ".gz"),
    _compressed("bzip2", rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", ".bz2"),
    _compressed("xz", rb"\xfd7zXZ\x00", ".xz"),
    _compressed("zstd", rb"\x28\xb5\x2f\xfd|" + _SKIPPABLE_FRAME, ".zst"),
    _compressed("lz4", rb"\x04\x22\x4d\x18|" + _SKIPPABLE_FRAME, ".lz4"),
    _compressed("deflate", None, ".deflate"),
    _compressed("snappy", None, ".snappy"),
    FileType("the legacy format of the lz4 command", rb"\x02\x21\x4c\x18", _DECOMPRESS),
    FileType("the Snappy framing format of snzip and python-snappy", rb"\xff\x06\x00\x00sNaPpY", _DECOMPRESS),
    FileType("the stream format of snappy-java", rb"\x82SNAPPY\x00", _DECOMPRESS),
    FileType("data compressed by the compress command", rb"\x1f\x9d[\x89-\x90]", _DECOMPRESS),
    FileType("data compressed by lzop", rb"\x89LZO\x00", _DECOMPRESS),
    FileType(
        "a workbook or another office document, which is a zip archive",
        rb"PK\x03\x04.{26}(?:\[Content_Types\]\.xml|_rels/|docProps/|xl/|mimetypeapplication/vnd\.oasis)",
        "save it as CSV or as text",
    ),
    FileType(
        "a workbook or another document of an older Office", rb"\xd0\xcf\x11\xe0\xa1\xb1", "save it as CSV or as text"
    ),
    FileType("a zip archive", rb"PK(?:\x03\x04|\x05\x06|\x07\x08)", _UNPACK),
    FileType("a 7z archive", rb"7z\xbc\xaf\x27\x1c", _UNPACK),
    FileType("a RAR archive", rb"Rar!\x1a\x07", _UNPACK),
    FileType("a Parquet file", rb"PAR1\x15", _EXPORT),
    FileType("an Arrow file", rb"ARROW1\x00\x00", _EXPORT),
    FileType("an Avro file", rb"Obj\x01.{1,3}avro\.", _EXPORT),
    FileType("an SQLite database", rb"SQLite format 3\x00", _EXPORT),
    FileType("a PDF document", rb"%PDF-\d\.\d\s+% ?[\x80-\xff]", "extract its text first"),
    FileType(
        "a SequenceFile",
        rb"SEQ[\x04-\x06].[\w.$]{8}",
        "read it with SequenceFileInputFormat, or print it with `mrengine cat`",
    ),
    FileType("a tar archive", rb".{257}ustar(?:\x0000|  \x00)", _UNPACK),
    _wide_text("utf-32", rb"\xff\xfe\x00\x00|\x00\x00\xfe\xff", ", by its byte order mark"),
    # The zero byte, which every line end and space has, tells the mark from two stray bytes.
    _wide_text("utf-16", rb"(?:\xff\xfe|\xfe\xff).*?\x00", ", by its byte order mark"),
    _wide_text("utf-16-le", rb"(?:[\t-~]\x00){12}", ", by the look of it"),
    _wide_text("utf-16-be", rb"(?:\x00[\t-~]){12}", ", by the look of it"),
]
_BY_EXTENSION = {type.extension: type for type in _TYPES if type.extension}
_BY_CODEC = {type.codec: type for type in _TYPES if type.codec}

has_signature = re.compile(b"|".join(type.signature for type in _TYPES if type.signature), re.DOTALL).match


def compressed_type(codec: str) -> FileType:
    return _BY_CODEC[codec]


def type_by_name(path: str) -> FileType | None:
    return _BY_EXTENSION.get(path[path.rfind(".") :].lower())


def type_by_content(start: bytes) -> FileType | None:
    """Return the type that `start` shows. That is a file's first SIGNATURE_BYTES, or all of a shorter file."""
    return next(type for type in _TYPES if type.begins(start)) if has_signature(start) else None


def compression_of(path: str, start: bytes, expected: Expected) -> str | None:
    """Return the name of the codec that a file needs. Where its name and its first bytes disagree, the bytes count."""
    named = type_by_name(path)
    if (named is None and expected is Expected.RAW) or (named is not None and named.begins(start)):
        return named and named.codec
    found = type_by_content(start)
    if found is not None and found.codec is not None:
        return found.codec
    if found is not None and named is not None and not found.is_text:
        raise found.refusal(path)
    return named and named.codec


def check_content(path: str, start: bytes, expected: Expected) -> None:
    """Refuse plain bytes that are something other than what the reader expects."""
    found = type_by_content(start) if expected in (Expected.LINES, Expected.TEXT) else None
    if found is not None and (expected is Expected.TEXT or not found.is_text):
        raise found.refusal(path)
