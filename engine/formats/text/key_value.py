"""Lines that are a key, a separator and a value."""

from typing import Any, Unpack

from engine._core.scan.scanners import Scanner
from engine.context import Context
from engine.errors import JobError
from engine.formats.text._key_value import KeyValueScanner
from engine.formats.text.decoding import DecodingOptions
from engine.formats.text.input import LineInputFormat


class _LineOptions(DecodingOptions, total=False):
    delimiter: str | bytes | None
    keep_bom: bool


class KeyValueTextInputFormat(LineInputFormat[Any, Any]):
    """Gives (key, value) for each line, cut at its first `separator`, which is a tab unless given.

    A line with no separator is all key, and has an empty value. The `options` are TextInputFormat's `encoding`,
    `errors`, `delimiter`, `keep_bom`, `max_record_size` and `recursive`.
    """

    __mrengine_native__ = True
    separator = b"\t"

    def __init__(self, separator: str | bytes = "\t", **options: Unpack[_LineOptions]) -> None:
        super().__init__(**options)
        encoding, errors = self.text_options.transcoding or (self.text_options.encoding, self.text_options.errors)
        try:
            if encoding is not None:  # Lines are cut after they are decoded, when they are UTF-8.
                text = separator if isinstance(separator, str) else separator.decode(encoding, errors)
                separator = text.encode("utf-8", "surrogatepass")
            self.separator = separator.encode("utf-8", "surrogateescape") if isinstance(separator, str) else separator
        except UnicodeError:
            raise JobError(f"the separator {separator!r} is not {encoding or 'utf-8'} text") from None
        if not self.separator:
            raise JobError("the separator is empty")

    def record_scanner(self, lines: Scanner, context: Context) -> Scanner:
        return KeyValueScanner(context.meter, lines, self.separator)
