"""The header of a SequenceFile, version 6."""

from collections.abc import Mapping
from typing import NamedTuple

from engine.errors import InputError
from engine.formats.sequence import writables
from engine.formats.sequence._reader import ByteReader
from engine.storage.compression import CODECS, HADOOP_PACKAGE, Codec
from engine.storage.signatures import SIGNATURE_BYTES, type_by_content

MAGIC = b"SEQ\x06"
SYNC_SIZE = 16
MAX_HEADER_BYTES = 1 << 20


class SequenceHeader(NamedTuple):
    key_class: str
    value_class: str
    codec: Codec | None
    in_blocks: bool
    metadata: Mapping[str, str]
    sync: bytes

    def encode(self) -> bytes:
        from engine.formats.sequence._writer import hadoop_string

        parts = [MAGIC, *(hadoop_string(name.encode()) for name in (self.key_class, self.value_class))]
        parts.append(bytes([self.codec is not None, self.in_blocks]))
        if self.codec is not None:
            parts.append(hadoop_string((HADOOP_PACKAGE + self.codec.hadoop_names[0]).encode()))
        parts.append(len(self.metadata).to_bytes(4))
        parts += [hadoop_string(text.encode()) for entry in sorted(self.metadata.items()) for text in entry]
        return b"".join([*parts, self.sync])


def is_sequence_file(start: bytes) -> bool:
    """Whether a file's first four bytes are those of a SequenceFile of any version. Text may start with SEQ too."""
    return len(start) == len(MAGIC) and start[:3] == MAGIC[:3] and start[3] <= MAGIC[3]


def read_header(source: ByteReader) -> SequenceHeader:
    start = source.peek(len(MAGIC))
    if not MAGIC.startswith(start):
        what = f"a SequenceFile of version {start[3]}, and only 6 is read" if is_sequence_file(start) else None
        if what is None and (found := type_by_content(source.peek(SIGNATURE_BYTES))):
            what = f"not a SequenceFile but {found.description}"
        raise InputError(f"this is {what or 'not a SequenceFile: it lacks the header'}", path=source.path)
    source.read(len(MAGIC))
    key_class, value_class = (_known_class(_string(source), source) for _ in range(2))
    compressed, in_blocks = source.read(2)
    if not in_blocks <= compressed <= 1:
        raise source.damaged("the header's compression flags are wrong")
    codec = _codec(_string(source), source) if compressed else None
    metadata = {_string(source): _string(source) for _ in range(int.from_bytes(source.read(4)))}
    return SequenceHeader(key_class, value_class, codec, bool(in_blocks), metadata, source.read(SYNC_SIZE))


def _string(source: ByteReader) -> str:
    size = source.read_vint()
    if not 0 <= size <= MAX_HEADER_BYTES - source.position:
        raise source.damaged(f"the header claims more than its limit of {MAX_HEADER_BYTES >> 20} MB")
    return source.read(size).decode(errors="replace")


def _known_class(name: str, source: ByteReader) -> str:
    if name in writables.KINDS:
        return name
    raise InputError(
        f"the SequenceFile holds the Java class {name[:200]!r}; only these are read: {', '.join(writables.CLASSES)}",
        path=source.path,
    )


def _codec(name: str, source: ByteReader) -> Codec:
    for codec in CODECS:
        if name in (HADOOP_PACKAGE + short for short in codec.hadoop_names):
            return codec
    raise InputError(f"the SequenceFile is compressed with {name[:200]!r}, which is not supported", path=source.path)
