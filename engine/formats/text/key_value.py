"""Lines that are a key, a separator and a value."""

from typing import Any

from engine._core.scan.scanners import Scanner
from engine.context import Context
from engine.errors import JobError
from engine.formats.text._key_value import KeyValueScanner
from engine.formats.text.input import LineInputFormat
from engine.formats.text.lines import MAX_RECORD_SIZE
from engine.sizes import Size


class KeyValueTextInputFormat(LineInputFormat[Any, Any]):
    """(key, value) for each line, cut at its first `separator`. Without one, the line is the key and the value empty.

    The other options are TextInputFormat's.
    """

    __mrengine_native__ = True
    separator = b"\t"

    def __init__(
        self,
        separator: str | bytes = "\t",
        *,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        delimiter: str | bytes | None = None,
        keep_bom: bool = False,
        max_record_size: Size = MAX_RECORD_SIZE,
        recursive: bool = False,
    ) -> None:
        super().__init__(
            encoding=encoding,
            errors=errors,
            delimiter=delimiter,
            keep_bom=keep_bom,
            max_record_size=max_record_size,
            recursive=recursive,
        )
        try:
            if encoding is not None:  # lines are cut after they are decoded, when they are UTF-8
                text = separator if isinstance(separator, str) else separator.decode(encoding, errors)
                separator = text.encode("utf-8", "surrogatepass")
            self.separator = separator.encode("utf-8", "surrogateescape") if isinstance(separator, str) else separator
        except UnicodeError:
            raise JobError(f"the separator {separator!r} is not {encoding or 'utf-8'} text") from None
        if not self.separator:
            raise JobError("the separator is empty")

    def records(self, lines: Scanner, context: Context) -> Scanner:
        return KeyValueScanner(context.meter, lines, self.separator)
