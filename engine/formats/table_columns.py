"""The columns that a table format is asked for, and what is done with a row that does not give them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from engine._core.columns import Kind
from engine.context import Context
from engine.errors import InputError, JobError, describe

Label: TypeAlias = str | int
Converters: TypeAlias = Mapping[Any, Callable[[Any], Any]] | Sequence[Label]
Missing: TypeAlias = str | Collection[str] | Mapping[Any, str | Collection[str]] | None

_USUAL_MISSING = ("", "NA", "\\N")
_KINDS = ((int, Kind.INTS), (float, Kind.FLOATS), (str, Kind.STRS), (bytes, Kind.BYTESES))
_LONGEST_WORD = 255
_THOUSANDS = rb"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}"


class Wanted(NamedTuple):
    """One column."""

    label: Label
    convert: Callable[[Any], Any]
    kind: Kind
    missing: tuple[bytes, ...]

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


class Source(NamedTuple):
    """How a column is read from one file; see `_core/table_records.pyx`."""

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


def wanted_columns(columns: Converters, missing: Missing, is_text: bool) -> list[Wanted]:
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
        if words is None:
            words = () if kind in (Kind.STRS, Kind.BYTESES) else _USUAL_MISSING
        wanted.append(Wanted(label, convert, kind, _encoded([words] if isinstance(words, str) else words)))
    return wanted


def _encoded(words: object) -> tuple[bytes, ...]:
    if not isinstance(words, Collection) or not all(isinstance(word, str) for word in words):
        raise JobError(f'missing= takes words as they stand in the file, such as ["NA", "-999"]; not {words!r:.80}')
    encoded = tuple(word.encode("utf-8", "surrogatepass") for word in words)
    if any(len(word) > _LONGEST_WORD for word in encoded):
        raise JobError(f"a word of missing= may have at most {_LONGEST_WORD} bytes")
    return encoded


class RowRules:
    """What the native reader leaves to Python: unusual values, and bad rows."""

    def __init__(
        self, wanted: Sequence[Wanted], sources: Sequence[Source], named: int, skips: bool, context: Context
    ) -> None:
        """`named` is how many columns the file's header has."""
        self._wanted, self._sources, self._named = wanted, sources, named
        self._skips, self._context = skips, context
        self.skipped: Counter[str] = Counter()

    def convert(self, place: int, field: Any) -> object:
        column = self._wanted[place]
        bare = field.strip()
        doubts_points = self._sources[place].doubts_points
        if len(bare) < len(field) or doubts_points:
            word = bare if isinstance(bare, bytes) else bare.encode("utf-8", "surrogatepass")
            if word in column.missing:
                return None
            if doubts_points and re.fullmatch(_THOUSANDS, word):
                raise _Ambiguous
        return column.convert(field)

    def bad_value(self, offset: int, row: bytes, place: int, field: Any, error: Exception) -> None:
        column = self._wanted[place]
        if isinstance(error, _Ambiguous):
            what = (
                f"the column {column.label!r} has {field!r}, and among semicolons a point may mark thousands; if it is "
                'a decimal point give ";" as the separator, and if not give the column a function that reads it'
            )
            return self._context.bad_record(InputError(what, record=row.decode(errors="replace")), offset)
        name = getattr(column.convert, "__name__", "its converter")
        cause = f" ({describe(error):.200})" if column.kind is Kind.OBJECTS else ""
        self._refuse(
            "bad values",
            f"the column {column.label!r} has {field!r:.80}, which {name} cannot read{cause}; if it means no value "
            "add it to missing=, if it is written another way give the column a function that reads it",
            offset,
            row,
            error,
        )

    def bad_width(self, offset: int, row: bytes, width: int) -> None:
        has = f"this row has {width} field{'s' * (width != 1)}"
        for column, source in zip(self._wanted, self._sources, strict=True):
            if source.field >= width:
                what = f"{has}, too few for the column {column.label!r}; check the separator"
                return self._refuse("short rows", what, offset, row)
        what = f"{has} and the header only {self._named}; look for a separator in a field without quotes"
        if b' "' in row:
            what += " or with a space before them"
        return self._refuse("long rows", what, offset, row)

    def _refuse(self, kind: str, what: str, offset: int, row: bytes, cause: Exception | None = None) -> None:
        if self._skips:
            self.skipped[kind] += 1
            self._context.meter.records_read += 1
            return
        error = InputError(f'{what}, or pass over such rows with bad_rows="skip"', record=row.decode(errors="replace"))
        error.__cause__ = cause
        self._context.bad_record(error, offset)
