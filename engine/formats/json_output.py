"""JSON Lines as output."""

import math
import re
from decimal import Decimal
from typing import Any

import msgspec

from engine._core.json_writer import JsonWriter
from engine.descending import Descending
from engine.errors import OutputError, describe
from engine.formats.file_output import FileOutputFormat
from engine.formats.output import OutputTask, RecordWriter, SinkWriter

_SURROGATE = re.compile(r"[\ud800-\udfff]")


class JsonLinesOutputFormat(FileOutputFormat):
    """A `{"key":...,"value":...}` line for each pair, or with `value_only` just the value."""

    joinable = native = True
    value_only = False

    def __init__(self, *, value_only: bool = False, compression: str | None = None) -> None:
        super().__init__(compression=compression)
        self.value_only = value_only

    def writer(self, task: OutputTask) -> RecordWriter:
        stream = self.open(task)
        sink = JsonWriter(task.meter, stream.write, _ENCODER.encode, _encode_any, self.value_only)
        return SinkWriter(sink, stream)


_ENCODER = msgspec.json.Encoder(decimal_format="number")


def _encode_any(value: Any) -> bytes:
    try:
        return _ENCODER.encode(_exact(value))
    except (TypeError, ValueError, RecursionError, msgspec.EncodeError) as error:
        raise OutputError(f"this cannot be written as JSON ({describe(error)})", record=value) from error


def _exact(value: Any) -> Any:
    """The value in a form that msgspec writes without loss, and always the same."""
    if isinstance(value, str):
        if value.isascii() or not _SURROGATE.search(value):
            return str.__str__(value)
        import json

        return msgspec.Raw(json.dumps(value))
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        return msgspec.Raw("NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity")
    if isinstance(value, Decimal):
        return msgspec.Raw("NaN") if value.is_nan() else value
    if isinstance(value, int) and not isinstance(value, bool):
        return msgspec.Raw(str(Decimal(value)))  # str() refuses very long integers
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    if isinstance(value, dict):
        return {name: _exact(item) for name, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_exact, value), key=_ENCODER.encode)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Descending):
        return _exact(value.value)
    return _exact(msgspec.to_builtins(value, builtin_types=(Decimal,), enc_hook=_simpler))


def _simpler(value: Any) -> Any:
    if isinstance(value, Descending):
        return value.value
    if type(value).__module__ == "numpy":
        from engine._core.objects import from_numpy

        simpler = value.tolist() if value.ndim else from_numpy(value[()])
        if type(simpler).__module__ != "numpy":
            return simpler
    raise TypeError(f"JSON has no {type(value).__name__}")
