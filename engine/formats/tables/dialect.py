"""The bytes that give a table its form."""

import re
from typing import NamedTuple

from engine.errors import JobError

BOM = b"\xef\xbb\xbf"
LINE_END = re.compile(b"[\r\n]")


class Dialect(NamedTuple):
    separator: bytes
    quote: bytes = b""
    escape: bytes = b""

    @property
    def spans_lines(self) -> bool:
        """Whether a row may hold a line end."""
        return bool(self.quote or self.escape)

    def with_separator(self, separator: bytes) -> "Dialect":
        return self._replace(separator=separator)


def encoded_mark(mark: object, what: str, encoding: str | None) -> bytes:
    """Return an option such as the separator as the bytes that stand for it in the file."""
    try:
        data = mark.encode(encoding or "utf-8") if isinstance(mark, str) else mark
    except UnicodeEncodeError:
        raise JobError(f"the {what} {mark!r} cannot be written as {encoding}") from None
    if not isinstance(data, bytes) or not data or LINE_END.search(data):
        raise JobError(f"the {what} must be some text with no line end in it, not {mark!r:.80}")
    if encoding == "utf-8" and data.decode(errors="ignore").encode() != data:
        raise JobError(f"the {what} {mark!r} is not UTF-8; name the file's encoding with encoding=")
    return data


def checked_dialect(separator: object, quote: object, escape: object, encoding: str | None) -> Dialect:
    dialect = Dialect(
        encoded_mark(separator, "separator", encoding),
        b"" if quote is None else encoded_mark(quote, "quote", encoding),
        b"" if escape is None or escape == quote else encoded_mark(escape, "escape", encoding),
    )
    if len(dialect.quote) > 1 or len(dialect.escape) > 1 or b"\0" in (dialect.quote, dialect.escape):
        raise JobError("quote= and escape= are each one byte, or None")
    if dialect.spans_lines and (len(dialect.separator) > 1 or dialect.separator in (dialect.quote, dialect.escape)):
        raise JobError(
            f"a CSV separator is one byte other than the quote and the escape; for {separator!r} use "
            "DelimitedInputFormat"
        )
    return dialect


def sep_line(line: bytes) -> bytes | None:
    """Return the separator that Excel's `sep=;` names, or None if the line is not one of those."""
    match = re.fullmatch(rb'"?sep=([^\w"\x80-\xff])"?\1*', line, re.IGNORECASE)
    return match and match[1]


def fields_line(line: bytes) -> bytes | None:
    """Return the names after `#Fields:`, as in the logs of web servers, or None if the line is not one of those."""
    match = re.match(rb"#fields(?::[ \t]*|\t)(?=\S)", line, re.IGNORECASE)
    return match and line[match.end() :].rstrip()
