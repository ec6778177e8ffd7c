"""The base of formats that decode each record by itself."""

from typing import TypedDict

from engine.formats.file_input import FileInputFormat
from engine.formats.text.lines import MAX_RECORD_SIZE, record_limit
from engine.mapper import K_co, V_co
from engine.sizes import Size
from engine.storage.encodings import checked_encoding


class DecodingOptions(TypedDict, total=False):
    encoding: str | None
    errors: str
    max_record_size: Size
    recursive: bool


class DecodingInputFormat(FileInputFormat[K_co, V_co]):
    encoding: str | None = "utf-8"
    errors = "strict"
    max_record_size = MAX_RECORD_SIZE

    def __init__(
        self,
        *,
        encoding: str | None = "utf-8",
        errors: str = "strict",
        max_record_size: Size = MAX_RECORD_SIZE,
        recursive: bool = False,
    ) -> None:
        super().__init__(recursive=recursive)
        self.encoding = None if encoding is None else checked_encoding(encoding, errors)
        self.errors = errors
        self.max_record_size = record_limit(max_record_size)
