"""What a row looks like beside its neighbours: a title, names, data, units, a ruler or a total.

Rows are lists of fields as bytes. None of this decides the value of a field.
"""

import re
from collections import Counter
from collections.abc import Sequence
from math import fsum, isclose

Fields = Sequence[bytes]

_MIN_JOINED_LINES = 4
_NUMERIC = re.compile(rb"[-+($]*\.?[0-9][-+0-9.,:/ eET%)Z]*")  # This matches dates and times too.
_NO_VALUE = re.compile(rb"|-*|\?|\.|\\N|#?n/?a|nan|null|none", re.IGNORECASE)
_BRACKETED = re.compile(rb"[(\[].*[)\]]")
_TOTAL = re.compile(
    rb"(?:(?:grand|sub)[- ]?)?(?:totals?|overall|totale|totaal|sum|summe?|gesamt(?:summe)?)\b", re.IGNORECASE
)
_COUNT_OF_ROWS = re.compile(rb"\(\d+ rows?(?:\(s\))?(?: affected)?\)|\d+ rows? (?:selected\.|in set\b.*)")

MAY_CLOSE = re.compile(rb'"?+(?:%s|\d+ row|\W)' % _TOTAL.pattern, re.IGNORECASE)
"""Matches the start of every row that may be a total or a closing remark, and of few others."""


def filled(fields: Fields) -> int:
    """Return how many fields are not blank."""
    return len(fields) - list(map(bytes.strip, fields)).count(b"")


def width_without_padding(fields: Fields) -> int:
    width = len(fields)
    while width and not fields[width - 1].strip():
        width -= 1
    return width


def commonest_width(rows: Sequence[Fields], preferred: int) -> int:
    counts = Counter(map(len, rows))
    return max([preferred, *sorted(counts)], key=counts.__getitem__)


def is_numeric(field: bytes) -> bool:
    return _NUMERIC.fullmatch(field.strip()) is not None


def is_text(field: bytes) -> bool:
    return not is_numeric(field) and not _NO_VALUE.fullmatch(field.strip())


def numeric_columns(rows: Sequence[Fields], width: int) -> list[int]:
    """Return the indexes of the columns that have some numbers and no text."""
    columns = ([row[i] for row in rows if i < len(row)] for i in range(width))
    return [i for i, fields in enumerate(columns) if any(map(is_numeric, fields)) and not any(map(is_text, fields))]


def names_numbers(fields: Fields, below: Sequence[Fields]) -> bool:
    """Whether the row has no number, and has text above a column of numbers, as a header would."""
    return not any(map(is_numeric, fields)) and any(is_text(fields[i]) for i in numeric_columns(below, len(fields)))


def could_be_data(fields: Fields, header: Fields, below: Sequence[Fields]) -> bool:
    """Whether a row above the header could be one of the table's own."""
    if not width_without_padding(header) <= len(fields) <= max([len(header), *map(len, below)]):
        return False
    numeric = numeric_columns(below, len(fields))
    if any(is_text(fields[i]) for i in numeric):
        # It is no data, but if the supposed header has numbers there, this may be the real header.
        return filled(fields) >= filled(header) and any(is_numeric(header[i]) for i in numeric if i < len(header))
    return 2 * filled(fields) > filled(header) or any(is_numeric(fields[i]) for i in numeric)


def is_ruler(fields: Fields, header: Fields | None = None) -> bool:
    """Whether the row is a line of dashes. Short ones may be missing values, unless they underline the `header`."""
    line = b"".join(fields)
    if line.strip(b"-=+:| \t"):
        return False
    underlines = header is not None and b"--" in line and list(map(len, fields)) == list(map(len, header))
    return underlines or any(b"---" in field or b"===" in field for field in fields)


def is_units(fields: Fields, below: Sequence[Fields]) -> bool:
    """Whether the row has words above the numbers, and above the texts nothing or words in brackets."""
    if any(map(is_numeric, fields)):
        return False
    numeric = numeric_columns(below, len(fields))
    others = [field.strip() for i, field in enumerate(fields) if i not in numeric]
    has_units = any(is_text(fields[i]) and (others or _BRACKETED.fullmatch(fields[i])) for i in numeric)
    return has_units and all(not field or _BRACKETED.fullmatch(field) for field in others)


def is_plain_data(fields: Fields) -> bool:
    """Whether the row alone shows that it is neither a ruler nor a row of units."""
    return any(map(is_numeric, fields)) or all(field[:1].isalpha() for field in fields)


def is_run_of_rows(row: bytes, width: int, separator: bytes) -> bool:
    """Whether the lines of one well-formed row look like rows that two stray quotes have joined.

    Text of several lines can have as many commas by chance, but then has spaces after them, and no column of numbers.
    """
    lines = [line.split(separator) for line in row.splitlines() if line]
    if len(lines) < 2 or width < 2 or any(len(fields) != width for fields in lines):
        return False
    has_numbers = any(all(is_numeric(field.strip(b"\"'")) for field in column) for column in zip(*lines, strict=True))
    spaced = sum(any(field.startswith(b" ") for field in fields[1:]) for fields in lines)
    return 2 * spaced < len(lines) and (has_numbers or len(lines) >= _MIN_JOINED_LINES)


def is_closing_remark(fields: Fields) -> bool:
    """Whether the row is a database client's count of rows, the end of a code fence, or a DOS file's end mark."""
    text = b" ".join(fields).strip()
    return text in (b"```", b"\x1a") or _COUNT_OF_ROWS.fullmatch(text) is not None


def has_total_label(fields: Fields) -> bool:
    return _TOTAL.match(next((field.strip() for field in fields if field.strip()), b"")) is not None


def is_bare_numbers(fields: Fields) -> bool:
    """Whether it could be a total that has no label."""
    return not fields[0].strip() and not any(map(is_text, fields))


def adds_up(fields: Fields, above: Sequence[Fields], are_all: bool) -> bool:
    """Whether the row could be the total of the rows `above` or, unless they `are_all`, of these and more."""
    # 1. A row with no label such as "Total" counts only if the rows above have text in the first column.
    # 2. Each of its numbers is compared with the column's sum, over all rows and over those since the last subtotal.
    # 3. If no number matches, a label counts only where the row also lacks a text or has numbers that cannot be read.
    is_labelled = has_total_label(fields)
    if not is_labelled and (len(above) < 2 or not all(row[0].strip() and _number(row[0]) is None for row in above)):
        return False
    subtotals = [i for i, row in enumerate(above) if has_total_label(row)]
    groups = [[row for row in above if not has_total_label(row)], *(above[i + 1 :] for i in subtotals[-1:])]
    totals = {i: total for i, field in enumerate(fields) if (total := _number(field)) is not None}
    for i, total in totals.items():
        for rows in groups:
            parts = [part for row in rows if i < len(row) and (part := _number(row[i])) is not None]
            # Each part may have been rounded to as many decimals as the total has.
            decimals = len(fields[i].partition(b".")[2].strip())
            rounding = min(len(parts) * 10.0**-decimals / 2, abs(total) / 100) if decimals else 0.0
            if are_all and total and isclose(total, fsum(parts), abs_tol=rounding):
                return True
            if not are_all and (total >= fsum(parts) > 0 or (is_labelled and min(parts, default=-1) < 0)):
                return True
    # Numbers that cannot be checked, or a gap where the rows above have text, leave the label to speak.
    gaps = [i for i, field in enumerate(fields) if not field.strip()]
    lacks_text = any(above and all(i < len(row) and is_text(row[i]) for row in above) for i in gaps)
    return is_labelled and (lacks_text or (not totals and any(re.search(rb"\d", field) for field in fields)))


def _number(field: bytes) -> float | None:
    return float(field) if re.fullmatch(rb"\s*[-+]?\d{1,100}(?:\.\d*)?(?:[eE][-+]?\d\d?)?\s*", field) else None
