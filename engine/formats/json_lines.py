"""JSON Lines as input."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import msgspec

from engine._core.json_lines import JsonScanner
from engine._core.scanners import Scanner
from engine.context import Context
from engine.errors import InputError, JobError, describe
from engine.formats.lines import MAX_RECORD_SIZE
from engine.formats.text_input import LineInputFormat
from engine.sizes import Size

NATIVE_TYPES = [Any, str, int, float, bool]


class JsonLinesInputFormat(LineInputFormat[Any, Any]):
    """(byte offset, JSON value) for each line that is not blank.

    With `fields`, a list of names or a dict of names and types, each line is an object and the record's value is the
    tuple of those fields, with None for one that is absent or null. With `pairs`, the lines are those of
    JsonLinesOutputFormat, and the records are its (key, value).
    """

    fields: dict[str, Any] | None = None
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
            self.fields = dict(fields) if isinstance(fields, Mapping) else dict.fromkeys(names, Any)
            try:
                _decoder(tuple(self.fields.items()))
            except (TypeError, ValueError) as error:
                raise JobError(f"JSON cannot be read with these fields: {error}") from error
            self.native = all(kind in NATIVE_TYPES for kind in self.fields.values())

    def records(self, lines: Scanner, context: Context) -> Scanner:
        decoder: msgspec.json.Decoder[Any]
        finish: Callable[[Any], Any] | None
        if self.fields is not None:
            decoder, finish = _decoder(tuple(self.fields.items())), msgspec.structs.astuple
        elif self.pairs:
            decoder, finish = msgspec.json.Decoder(_Pair), _as_pair
        else:
            decoder, finish = msgspec.json.Decoder(), None
        recover = partial(self._recover, decoder.type, context)
        fields = self.fields.items() if self.fields and self.native else ()
        native = [(name.encode(), NATIVE_TYPES.index(kind)) for name, kind in fields]
        return JsonScanner(context.meter, lines, decoder.decode, recover, finish, self.pairs, native)

    def _recover(self, line_type: Any, context: Context, offset: int, line: bytes, error: Exception) -> list[Any]:
        """Python's json also reads NaN, Infinity and lone surrogates, which many programs write."""
        import json

        if isinstance(error, MemoryError):
            raise error
        text = line.decode("utf-8", "surrogatepass")
        try:
            value = json.loads(text)
        except json.JSONDecodeError as fault:
            problem = f"this line is not JSON ({fault.msg.removesuffix(' at')} at column {fault.colno})"
        except (ValueError, RecursionError) as fault:
            problem = f"this line cannot be read as JSON ({describe(fault)})"
        else:
            try:
                return [msgspec.convert(value, line_type, str_keys=True)]
            except (ValueError, RecursionError, msgspec.ValidationError) as fault:
                wanted = 'a {"key": ..., "value": ...} pair' if self.pairs else "what fields= describes"
                problem = f"this line is not {wanted} ({fault})"
        failure = InputError(problem, record=text[:1000])
        failure.__cause__ = error
        context.bad_record(failure, offset)
        return []


@lru_cache(maxsize=32)
def _decoder(fields: tuple[tuple[str, Any], ...]) -> "msgspec.json.Decoder[Any]":
    """It builds only these fields, and only checks the syntax of the others."""
    slots = [
        (f"field{i}", kind | None, msgspec.field(default=None, name=name)) for i, (name, kind) in enumerate(fields)
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Line", slots, gc=False))


class _Pair(msgspec.Struct):
    key: Any
    value: Any


def _as_pair(pair: _Pair) -> tuple[Any, Any]:
    return _as_key(pair.key), pair.value


def _as_key(key: Any) -> Any:
    return tuple(map(_as_key, key)) if type(key) is list else key
