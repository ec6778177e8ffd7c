"""KeyFieldBasedPartitioner and KeyFieldBasedComparator, and their options."""

import re
from typing import NamedTuple

from engine.errors import JobError
from engine.partitioner import Partitioner
from engine.streaming._key_fields import FieldPartitioning, FieldSorting

_POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([nr]*)"
_OPTION = re.compile(rf"\s*-(?:([nr]*)k\s*{_POSITION}(?:,{_POSITION})?|([nr]+))(?!\S)")


class KeySpec(NamedTuple):
    """Fields and characters count from 1. A last one of 0 means "to the end"."""

    first_field: int = 1
    first_char: int = 1
    last_field: int = 0
    last_char: int = 0
    numeric: bool = False
    reverse: bool = False


def parse_key_specs(options: str) -> list[KeySpec]:
    """Read options such as `-k1,1 -k2.3,2nr`. With no `-k`, there is one spec for the whole key."""
    ranges: list[tuple[tuple[int, int, int, int], str]] = []
    shared, at = "", 0
    while options[at:].strip():
        match = _OPTION.match(options, at)
        if not match:
            raise JobError(f"cannot read the key options {options!r}; they are -n, -r and -kF[.C][nr][,F[.C][nr]]")
        before_k, field, char, flags, last_field, last_char, last_flags, alone = match.groups("")
        shared, at = shared + before_k + alone, match.end()
        if field:
            bounds = int(field), int(char or 1), int(last_field or 0), int(last_char or 0)
            if 0 in bounds[:2]:
                raise JobError(f"in the key options {options!r}, fields and characters count from 1")
            ranges.append((bounds, flags + last_flags))
    return [
        KeySpec(*bounds, "n" in (flags or shared), "r" in (flags or shared))
        for bounds, flags in ranges or [((1, 1, 0, 0), "")]
    ]


class KeyFieldPartitioner(Partitioner):
    def __init__(self, options: str, separator: bytes) -> None:
        self.specs, self.separator = parse_key_specs(options) if options.strip() else [], separator

    def __mrengine_rule__(self) -> FieldPartitioning:
        return FieldPartitioning(self.specs, self.separator)


class KeyFieldOrder:
    """A job's `sort_key`."""

    def __init__(self, options: str, separator: bytes) -> None:
        self.specs, self.separator = parse_key_specs(options), separator

    def __mrengine_rule__(self) -> FieldSorting:
        return FieldSorting(self.specs, self.separator)
