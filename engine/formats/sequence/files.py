"""Hadoop's SequenceFiles, in and out."""

import io
import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Unpack

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import InputError, JobError, describe
from engine.formats.file_output import FileOutputFormat
from engine.formats.file_split import FileSplit
from engine.formats.input import RecordReader
from engine.formats.output import OutputTask, RecordWriter, SinkWriter
from engine.formats.sequence import writables
from engine.formats.sequence._reader import ByteReader, SequenceScanner
from engine.formats.sequence.header import MAX_HEADER_BYTES, SYNC_SIZE, SequenceHeader, read_header
from engine.formats.text.decoding import DecodingInputFormat, DecodingOptions
from engine.formats.text.lines import ENDLESS
from engine.sizes import Size, parse_size
from engine.storage.compression import Codec, codec_named
from engine.storage.encodings import undecodable
from engine.storage.signatures import Expected

_MAX_BLOCK_SIZE = 128 << 20


class SequenceFileInputFormat(DecodingInputFormat[Any, Any]):
    """Gives the (key, value) records of Hadoop's SequenceFiles, as str, bytes, int, float, bool or None.

    as_text: whether each key and value is given in Hadoop's text form. Default: False.
    keep_bytes: whether `as_text` leaves a BytesWritable as it is. Default: False.
    serialized: whether each is given as the bytes that the file has for it. Default: False.
    options: TextInputFormat's `encoding`, `errors`, `max_record_size` and `recursive`. With `encoding=None`, Text and
        text forms are bytes.
    """

    __mrengine_native__ = True
    expected_content = Expected.ANYTHING
    as_text = keep_bytes = serialized = False

    def __init__(
        self,
        *,
        as_text: bool = False,
        keep_bytes: bool = False,
        serialized: bool = False,
        **options: Unpack[DecodingOptions],
    ) -> None:
        super().__init__(**options)
        self.as_text, self.keep_bytes, self.serialized = as_text, keep_bytes, serialized

    def splittable(self, path: str) -> bool:
        return True

    def reader(self, split: FileSplit, context: Context) -> RecordReader[Any, Any]:
        return SequenceRecordReader(split, context, self)


class SequenceRecordReader(RecordReader[Any, Any]):
    def __init__(self, split: FileSplit, context: Context, format: SequenceFileInputFormat) -> None:
        self._split = split
        self._stream, self._stored = split.open_metered()
        try:
            source = ByteReader(context.meter, self._stream, split.path)
            self.header = read_header(source) if source.peek(1) else None
            """A file of no bytes has no header."""
            self._scanner = self.header and sequence_scanner(source, self.header, split, context, format)
        except BaseException:
            self._stream.close()
            raise

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._scanner or iter(())

    def feed(self, sink: Sink) -> None:
        if self._scanner:
            self._scanner.feed(sink)

    @property  # type: ignore[misc]
    def progress(self) -> float:
        return self._split.share_of(self._stored.position - self._split.start)

    def close(self) -> None:
        self._stream.close()


def sequence_scanner(
    source: ByteReader, header: SequenceHeader, split: FileSplit, context: Context, format: SequenceFileInputFormat
) -> SequenceScanner:
    encoding = format.encoding or ""

    def decode(text: bytes, offset: int) -> bytes | None:
        try:
            return text.decode(encoding, format.errors).encode("utf-8", "surrogatepass")
        except UnicodeDecodeError as error:
            failure = undecodable(error, encoding, split.path, text)
            failure.message = f"in the record or block at byte {offset:,}, {failure.message}"
            context.bad_record(failure)
            return None

    return SequenceScanner(
        source,
        writables.KINDS[header.key_class],
        writables.KINDS[header.value_class],
        header.sync,
        header.in_blocks,
        header.codec and partial(_decompress, header.codec, source),
        decode if encoding else None,
        encoding == "utf-8",
        writables.float_text if format.as_text else None,
        format.keep_bytes,
        format.serialized,
        split.start,
        ENDLESS if split.whole else split.start + split.length,
        format.max_record_size,
    )


def _decompress(codec: Codec, source: ByteReader, data: bytes, room: int) -> bytes:
    chunks = []
    try:
        for chunk in codec.plain_chunks(io.BytesIO(data)):
            chunks.append(chunk)
            if (room := room - len(chunk)) < 0:
                break
    except MemoryError:
        raise
    except InputError as error:
        error.path = source.path
        raise
    except Exception as error:
        raise source.damaged(f"its {codec.name} data cannot be read ({describe(error)})") from error
    return b"".join(chunks)


class SequenceFileOutputFormat(FileOutputFormat):
    """Writes a Hadoop SequenceFile for each part.

    key_class, value_class: a name such as "IntWritable" or a type such as `str`. Default: a file's first pair decides.
    compression: a codec's name or extension. Default: none, or "deflate" if `compression_type` asks for compression.
    compression_type: "none", "record" or "block". Default: "block" if there is a codec.
    metadata: a dict of strings for the header. Default: none.
    block_size: the plain bytes in a compressed block, up to "128MB". Default: 1,000,000.
    """

    __mrengine_native__ = True

    def __init__(
        self,
        key_class: str | type | None = None,
        value_class: str | type | None = None,
        *,
        compression: str | None = None,
        compression_type: str | None = None,
        metadata: Mapping[str, str] | None = None,
        block_size: Size = 1_000_000,
    ) -> None:
        self.compression_type = str(compression_type or ("block" if compression else "none")).lower()
        if self.compression_type not in ("none", "record", "block"):
            raise JobError(f'compression_type must be "none", "record" or "block", not {compression_type!r}')
        super().__init__(compression=None if self.compression_type == "none" else compression or "deflate")
        if self.compression and not codec_named(self.compression).hadoop_names:
            raise JobError(f"Hadoop has no {self.compression} codec, so a SequenceFile cannot use it")
        self.key_class = None if key_class is None else writables.full_name(key_class)
        self.value_class = None if value_class is None else writables.full_name(value_class)
        self.metadata = dict(metadata or {})
        if not all(isinstance(text, str) for entry in self.metadata.items() for text in entry):
            raise JobError("the names and values of a SequenceFile's metadata must be strings")
        if len(self._header(bytes(SYNC_SIZE), 0, 0)) > MAX_HEADER_BYTES - 100:  # The classes' names may be longer.
            raise JobError(f"a SequenceFile's header, with its metadata, must be under {MAX_HEADER_BYTES >> 20} MB")
        self.block_size = parse_size(block_size, "block_size")
        if self.block_size > _MAX_BLOCK_SIZE:
            raise JobError(f"block_size may be at most {_MAX_BLOCK_SIZE >> 20}MB")

    def _header(self, sync: bytes, key_kind: int, value_kind: int) -> bytes:
        codec = codec_named(self.compression) if self.compression else None
        key_class = self.key_class or writables.PACKAGE + writables.CLASSES[key_kind]
        value_class = self.value_class or writables.PACKAGE + writables.CLASSES[value_kind]
        return SequenceHeader(
            key_class, value_class, codec, self.compression_type == "block", self.metadata, sync
        ).encode()

    def writer(self, task: OutputTask) -> RecordWriter:
        """Return the RecordWriter of one part's file."""
        from engine.formats.sequence._writer import SequenceWriter
        from engine.formats.sequence.blocks import BlockWriter

        stream = task.open()
        # The marker is random, so that no record, not even another SequenceFile, can pass for one.
        sync = os.urandom(SYNC_SIZE)
        compress = codec_named(self.compression).compress if self.compression else None
        sink = SequenceWriter(
            task.meter,
            stream.write,
            writables.KINDS.get(self.key_class or ""),
            writables.KINDS.get(self.value_class or ""),
            sync,
            partial(self._header, sync),
            compress,
            self.block_size if self.compression_type == "block" else 0,
            compress and BlockWriter(stream.write, compress),
            writables.plain,
            writables.misfit,
        )
        return SinkWriter(sink, stream)
