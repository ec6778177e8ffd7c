"""The columns that a table format is asked for, and the values in them that are not converted natively."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from engine._core.sinks.columns import Kind
from engine.errors import JobError, blame, describe
from engine.formats.converters import is_mistake, parser_of
from engine.formats.tables.rows import BadRows

Label: TypeAlias = str | int
Converters: TypeAlias = Mapping[Any, Callable[[Any], Any]] | Sequence[Label]
Missing: TypeAlias = str | Collection[str] | Mapping[Any, str | Collection[str]] | None

_USUAL_MISSING = ("", "NA", "\\N")
_MAX_USUAL_NULL_LENGTH = max(map(len, _USUAL_MISSING))
_KINDS = ((int, Kind.INTS), (float, Kind.FLOATS), (str, Kind.STRS), (bytes, Kind.BYTESES))
_MAX_NULL_TEXT_BYTES = 255
_THOUSANDS = rb"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}"
_WHOLE_WITH_POINT = re.compile(rb"([-+]?[0-9]+)\.0+")
# These modules have classes of numbers and times.
_NEVER_TEXT = ("builtins", "decimal", "fractions", "datetime", "numpy")


class WantedColumn(NamedTuple):
    """One column that the user asked for. `missing` has the texts that mean None in it."""

    label: Label
    convert: Callable[[Any], Any]
    kind: Kind
    missing: tuple[bytes, ...]
    missing_unless_text: tuple[bytes, ...] = ()
    """The usual missing words, for a function that may be one of text, to which `NA` is Namibia."""

    @property
    def reads_points(self) -> bool:
        """Whether it takes every point for a decimal one. By name, so that `decimal` need not be imported."""
        return isinstance(self.convert, type) and self.convert.__name__ in ("float", "float64", "Decimal", "Fraction")

    @property
    def missing_may_parse(self) -> bool:
        """Whether a field has to be compared with the missing words before it is parsed, and not only if that fails."""
        if self.kind in (Kind.INTS, Kind.FLOATS):
            return any(byte in b"0123456789" for word in self.missing for byte in word)
        return bool(self.missing)


class ColumnSource(NamedTuple):
    """How one column is read from one file, for `_records.pyx`.

    field: the column's index in a row.
    missing: the texts that mean None.
    words_first: whether a field is compared with those texts before it is parsed.
    spaced: whether a space follows the separator before it.
    doubts_points: whether a point in it may mark thousands.
    """

    field: int
    kind: Kind
    missing: tuple[bytes, ...]
    words_first: bool
    spaced: bool
    doubts_points: bool


class _Ambiguous(ValueError):
    """A number that can be read in two ways."""


def is_label(label: object) -> bool:
    return isinstance(label, str) or (type(label) is int and 0 <= label < 1 << 31)


def wanted_columns(columns: Converters, missing: Missing, is_text: bool) -> list[WantedColumn]:
    if isinstance(columns, str | bytes) or not isinstance(columns, Mapping | Sequence) or not columns:
        raise JobError(f'columns= must name some columns, as {{"DepDelay": int, 3: str}} does; not {columns!r:.80}')
    if isinstance(missing, Mapping) and (unknown := [label for label in missing if label not in columns]):
        raise JobError(f"missing= has the column {unknown[0]!r}, which columns= does not")
    wanted = []
    for label in columns:
        convert = columns[label] if isinstance(columns, Mapping) else str if is_text else bytes
        if not is_label(label):
            raise JobError(f"a column is given by its name, or by its index from 0; not by {label!r:.80}")
        if not callable(convert):
            raise JobError(f"the column {label!r} needs a type or a function that converts it, not {convert!r:.80}")
        if convert is bool:
            raise JobError(f'bool would make "False" and "0" true; give the column {label!r} int, or a function')
        if convert is str and not is_text:
            raise JobError(
                f"the column {label!r} cannot be str with encoding=None; make it bytes, or name the encoding"
            )
        kind = next((kind for native, kind in _KINDS if convert is native), Kind.OBJECTS)
        words = missing.get(label) if isinstance(missing, Mapping) else missing
        if words is not None:
            column = WantedColumn(
                label, parser_of(convert), kind, _encoded([words] if isinstance(words, str) else words)
            )
        elif kind in (Kind.STRS, Kind.BYTESES):
            column = WantedColumn(label, convert, kind, ())
        elif _may_give_text(convert):
            column = WantedColumn(label, convert, kind, (), _encoded(_USUAL_MISSING))
        else:
            column = WantedColumn(label, parser_of(convert), kind, _encoded(_USUAL_MISSING))
        wanted.append(column)
    return wanted


def _may_give_text(convert: Callable[[Any], Any]) -> bool:
    owner = getattr(convert, "__self__", convert)  # A method such as date.fromisoformat stands for its class.
    return not isinstance(owner, type) or issubclass(owner, str | bytes) or owner.__module__ not in _NEVER_TEXT


def _encoded(words: object) -> tuple[bytes, ...]:
    if not isinstance(words, Collection) or not all(isinstance(word, str) for word in words):
        raise JobError(f'missing= takes words as they stand in the file, such as ["NA", "-999"]; not {words!r:.80}')
    encoded = tuple(word.encode("utf-8", "surrogatepass") for word in words)
    if any(len(word) > _MAX_NULL_TEXT_BYTES for word in encoded):
        raise JobError(f"a word of missing= may have at most {_MAX_NULL_TEXT_BYTES} bytes")
    return encoded


class ValueRules:
    """What the native reader leaves to Python: unusual values, and bad ones."""

    def __init__(self, wanted: Sequence[WantedColumn], sources: Sequence[ColumnSource], bad_rows: BadRows) -> None:
        self._wanted, self._sources, self._bad_rows = wanted, sources, bad_rows
        self._missing = [set(column.missing) for column in wanted]

    def convert(self, index: int, field: Any) -> object:
        column = self._wanted[index]
        bare = field.strip()
        is_usual = len(bare) == len(field) and column.kind is Kind.OBJECTS and not self._sources[index].doubts_points
        if is_usual and (len(bare) > _MAX_USUAL_NULL_LENGTH or not column.missing_unless_text):
            return column.convert(field)
        word = bare if isinstance(bare, bytes) else bare.encode("utf-8", "surrogatepass")
        if word in self._missing[index]:
            return None
        if word in column.missing_unless_text:
            return self._text_or_none(index, field, word)
        if self._sources[index].doubts_points and re.fullmatch(_THOUSANDS, word):
            raise _Ambiguous
        if column.kind is Kind.INTS and (whole := _WHOLE_WITH_POINT.fullmatch(word)):
            return int(field if re.fullmatch(_THOUSANDS, word) else whole[1])  # The text 1.000 may be a thousand.
        return column.convert(field)

    def _text_or_none(self, index: int, field: Any, word: bytes) -> object:
        """Return what a function makes of a word such as `NA`, if that is text. If not, the word means no value."""
        with suppress(Exception):
            if isinstance(value := self._wanted[index].convert(field), str | bytes | Enum):
                return value
        self._missing[index].add(word)
        return None

    def bad_value(self, offset: int, row: bytes, index: int, field: Any, error: Exception) -> None:
        column = self._wanted[index]
        if isinstance(error, _Ambiguous):
            what = (
                f"the column {column.label!r} has {field!r}, and among semicolons a point may mark thousands; if it is "
                'a decimal point give ";" as the separator, and if not give the column a function that reads it'
            )
            return self._bad_rows.doubt(what, offset, row)
        if is_mistake(error):
            raise self._bad_rows.located(blame(f"converter of the column {column.label!r}", error), offset, row)
        name = getattr(column.convert, "__name__", "its converter")
        cause = f" ({describe(error):.200})" if column.kind is Kind.OBJECTS else ""
        what = (
            f"the column {column.label!r} has {field!r:.80}, which {name} cannot read{cause}; "
            f"{'if this row is the header give header=True, ' * (offset == 0)}if it means no value "
            "add it to missing=, if it is written another way give the column a function that reads it"
        )
        return self._bad_rows.refuse("bad values", what, offset, row, error)
