"""JSON Lines as input."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from engine._core.scan.scanners import Scanner
from engine.context import Context, Counters
from engine.errors import InputError, JobError, blame, describe
from engine.formats.converters import is_mistake
from engine.formats.json._reader import JsonScanner
from engine.formats.json.fields import NATIVE_TYPES, FailedConverter, JsonField, checked_fields, line_decoder
from engine.formats.text.input import LineInputFormat
from engine.formats.text.lines import MAX_RECORD_SIZE
from engine.sizes import Size

_PART_OF_A_DOCUMENT = re.compile(r"\s*(?:[\]}].*|\"[^\"]*\"\s*:.*|.*[\[{,])\s*", re.DOTALL)


class JsonLinesInputFormat(LineInputFormat[Any, Any]):
    """Gives (byte offset, JSON value) for each line that is not blank.

    fields: a list of names, or a dict of names and types. Each line must then be an object, and the record's value is
        the tuple of those fields, with None for one that is absent or null. A field that no line has is an error,
        unless its type allows None. "user.id" names a nested field, unless the object has that very name. A function in
        place of a type is called with the field's value. Default: the whole value.
    pairs: whether the lines are those of JsonLinesOutputFormat, to be read as its (key, value). Default: False.
    encoding, errors, max_record_size, recursive: as for TextInputFormat.
    """

    fields: tuple[JsonField, ...] = ()
    pairs = False

    def __init__(
        self,
        fields: Iterable[str] | Mapping[str, Any] | None = None,
        *,
        pairs: bool = False,
        encoding: str = "utf-8",
        errors: str = "strict",
        max_record_size: Size = MAX_RECORD_SIZE,
        recursive: bool = False,
    ) -> None:
        super().__init__(encoding=encoding, errors=errors, max_record_size=max_record_size, recursive=recursive)
        self.pairs = pairs
        if fields is not None:
            names = [] if isinstance(fields, str) else list(fields)
            if pairs or not names or len(set(names)) < len(names):
                raise JobError("fields= must be a list or a dict of different names, and cannot go with pairs=True")
            self.fields = checked_fields(fields if isinstance(fields, Mapping) else dict.fromkeys(names))
            self.__mrengine_native__ = all(field.native_type is not None for field in self.fields)

    def record_scanner(self, lines: Scanner, context: Context) -> Scanner:
        decode: Callable[[bytes], Any]
        finish: Callable[[Any], Any] | None
        if self.fields:
            decode, finish = line_decoder(self.fields), msgspec.structs.astuple
        elif self.pairs:
            decode, finish = msgspec.json.Decoder(_Pair).decode, _as_pair
        else:
            decode, finish = msgspec.json.Decoder().decode, None
        return JsonScanner(
            context.meter,
            lines,
            decode=decode,
            recover=partial(self._recover, context),
            finish=finish,
            pairs=self.pairs,
            fields=[(field.name.encode(), field.native_type or 0) for field in self.fields],
            picks=self.__mrengine_native__,
            on_end=partial(self._tally, context),
            shape=self._shape(),
        )

    def _shape(self) -> tuple[object, ...] | None:
        """The records, as `read_line` of the compiler takes them. None if a field has a type that it does not know."""
        if any(field.native_type is None for field in self.fields):
            return None
        return self.pairs, *(
            (field.name, NATIVE_TYPES[field.native_type or 0].__name__, self._counter_group, _absence_counter(field))
            for field in self.fields
        )

    @property
    def _counter_group(self) -> str:
        """The group of the counters. It has the fields' names, so that the inputs of a join are judged apart."""
        return f"JSON ({', '.join(field.name for field in self.fields)})"

    def _tally(self, context: Context, lines: int, absences: list[int]) -> None:
        context.tally(self._counter_group, "lines", lines)
        for field, count in zip(self.fields, absences, strict=True):
            if count:
                context.tally(self._counter_group, _absence_counter(field), count)

    def check_whole_input(self, counters: Counters) -> None:
        counts = counters[self._counter_group]
        for field in self.fields:
            if not field.is_optional and counts[_absence_counter(field)] == counts["lines"] > 0:
                raise InputError(
                    f"no line has the field {field.name!r}; correct the name, or if that may be so give the field "
                    "a type that allows None, such as `str | None`"
                )

    def _recover(self, context: Context, offset: int, line: bytes, error: Exception | None) -> list[Any]:
        """Read a line that the decoder has refused or may have more to give. Return a list of its value, or none."""
        import json

        if isinstance(error, MemoryError):
            raise error
        # Files that were joined have a byte order mark at the start of each.
        text = line.decode("utf-8", "surrogatepass").lstrip("\ufeff")
        if not text.strip(" \t"):
            return []
        try:
            value = json.loads(text)  # It also reads NaN, Infinity and lone surrogates, which many programs write.
        except json.JSONDecodeError as fault:
            problem = f"this line is not JSON ({fault.msg.removesuffix(' at')} at column {fault.colno})"
            if _PART_OF_A_DOCUMENT.fullmatch(text):
                problem += (
                    "; JSON Lines has one whole value on each line, which `jq -c '.[]'` makes of an array, "
                    "and `jq -c .` of indented values"
                )
        except (ValueError, RecursionError) as fault:
            problem = f"this line cannot be read as JSON ({describe(fault)})"
        else:
            try:
                return [self._converted(value, text)]
            except FailedConverter as fault:
                error = fault.error
                if is_mistake(error):
                    mistake = blame(f"converter of the field {fault.name!r}", error)
                    mistake.record = text[:1000]
                    raise context.located(mistake, offset) from error
                problem = f"the field {fault.name!r} has a value that its function cannot read ({describe(error):.200})"
            except (ValueError, RecursionError, msgspec.ValidationError) as fault:
                wanted = 'a {"key": ..., "value": ...} pair' if self.pairs else "what fields= describes"
                problem = f"this line is not {wanted} ({fault})"
                if isinstance(value, list):
                    problem += "; `jq -c '.[]'` puts each item of an array on its own line"
        failure = InputError(problem, record=text[:1000])
        failure.__cause__ = error
        context.bad_record(failure, offset)
        return []

    def _converted(self, value: Any, text: str) -> Any:
        if not self.fields:
            return _as_pair(msgspec.convert(value, _Pair)) if self.pairs else value
        if not isinstance(value, dict):
            raise ValueError("it is no object")
        return tuple([field.read(value, text) for field in self.fields])


def _absence_counter(field: JsonField) -> str:
    return f"lines without {field.name}"


class _Pair(msgspec.Struct):
    key: Any
    value: Any


def _as_pair(pair: _Pair) -> tuple[Any, Any]:
    return _as_key(pair.key), pair.value


def _as_key(key: Any) -> Any:
    return tuple(map(_as_key, key)) if type(key) is list else key
