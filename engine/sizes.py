"""Amounts of bytes as people write them."""

import re

from engine.errors import JobError

Size = int | str


def parse_size(size: Size, option: str) -> int:
    """Return the bytes that a number, or a text such as "256MB", stands for. The units are powers of 1024."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?)?b?\s*", str(size), re.IGNORECASE | re.ASCII)
    amount = int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())) if match else 0
    if not 0 < amount < 1 << 63:
        raise JobError(f"{option} must be a number of bytes above zero, or a size such as 256MB, not {size!r}")
    return amount
