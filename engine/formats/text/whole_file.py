"""Each file as one record."""

from collections.abc import Iterator
from typing import Any

from engine.context import Context
from engine.errors import InputError
from engine.formats.file_split import FileSplit
from engine.formats.text.decoding import DecodingInputFormat
from engine.storage.encodings import extends_ascii, undecodable
from engine.storage.signatures import Expected
from engine.storage.trees import File


class WholeFileInputFormat(DecodingInputFormat[str, Any]):
    """Gives (path, content) for each file, decompressed, with its line ends as they are.

    The options are TextInputFormat's `encoding`, `errors`, `max_record_size` and `recursive`. With `encoding=None` the
    content is bytes, and the file may be of any kind.
    """

    def whole_split(self, file: File) -> FileSplit:
        split = super().whole_split(file)
        if self.encoding is not None:
            split.expected = Expected.TEXT if extends_ascii(self.encoding) else Expected.LINES
        return split

    def reader(self, split: FileSplit, context: Context) -> Iterator[tuple[str, Any]]:
        content = self._content(split)
        if content is None:
            advice = "give the format a larger max_record_size=, or read it by lines"
            context.bad_record(
                InputError(f"the file is longer than {self.max_record_size:,} bytes; {advice}", path=split.path)
            )
        elif self.encoding is None:
            yield str(split.path), content
        else:
            try:
                text = content.decode(self.encoding, self.errors).removeprefix("\ufeff")
            except UnicodeDecodeError as error:
                failure = undecodable(error, self.encoding, split.path)
                before = content[: error.start].decode(self.encoding, "replace")
                failure.line = 1 + before.count("\n") + before.count("\r") - before.count("\r\n")
                context.bad_record(failure)
            else:
                del content
                yield str(split.path), text

    def _content(self, split: FileSplit) -> bytes | None:
        """Return the file's bytes, or None if it is too long."""
        room = self.max_record_size
        if split.length > room and not split.is_stream:
            return None
        chunks = []
        with split.open() as stream:
            while chunk := stream.read(min(room + 1, max(split.length, 64 << 10))):
                if (room := room - len(chunk)) < 0:
                    return None
                chunks.append(chunk)
        return b"".join(chunks)
