"""The mappers and reducers that Hadoop has as classes: the identity, `aggregate` and field selection."""

import re
from typing import Any

from engine._core.sinks.relay import Relay
from engine._core.sinks.sink import Sink
from engine.context import TASK_GROUP, Context
from engine.errors import JobError
from engine.mapper import SinkMapper
from engine.reducer import SinkReducer
from engine.streaming.configuration import Configuration
from engine.streaming.flags import warn
from engine.streaming.kinds import Kinds, native_kinds, recoded
from engine.traits import Traits


class SizingMapper(SinkMapper[Any, Any, Any, Any]):
    """Passes pairs on as they are, and counts MAP_OUTPUT_BYTES."""

    __mrengine_traits__ = Traits(finishes_each_record=False)

    def __init__(self, given: Kinds) -> None:
        self._given = given

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        from engine.streaming._recoding import Sizer

        sizer = Sizer(context.meter, out, *native_kinds(self._given))

        def close(received: int) -> None:
            sizer.close()
            context.tally(TASK_GROUP, "MAP_OUTPUT_BYTES", sizer.stored_bytes)

        return Relay(context.meter, lambda: sizer, close, sizer.discard)


class Aggregate(SinkReducer[Any, Any, bytes, bytes]):
    """Hadoop's `aggregate` reducer. It needs each key's values sorted."""

    def __init__(self, given: Kinds) -> None:
        self._given = given

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        from engine.streaming._aggregating import Aggregator

        return recoded(self._given, "AS_TEXT", Aggregator(context.meter, out))


class SelectingReducer(SinkReducer[Any, Any, bytes, bytes]):
    def __init__(self, given: Kinds, settings: Configuration) -> None:
        self._given, self._fields = given, field_selection(settings, "reduce", with_key=True)

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        return recoded(self._given, "AS_TEXT", self._fields.__mrengine_open__(out, context))


def field_selection(settings: Configuration, side: str, with_key: bool) -> Any:
    from engine.lib.fields import Fields

    name = f"mapreduce.fieldsel.{side}.output.key.value.fields.spec"
    keys, _, values = settings[name].partition(":")
    (key, key_rest), (value, value_rest) = _fields(keys, name), _fields(values, name)
    if key_rest:
        warn(f"{name} is {settings[name]!r}, but an open range selects no fields for the key")
    value += value_rest[-1:]
    if side == "map" and not key:
        key, value = value, []
    separator = settings.separator("mapreduce.fieldsel.data.field.separator")
    return Fields(key=key, value=value, separator=separator, join=True, with_key=with_key)


def _fields(spec: str, name: str) -> tuple[list[int | slice], list[int | slice]]:
    """Return the fields that a comma list names, and its open ranges."""
    fields: list[int | slice] = []
    rests: list[int | slice] = []
    for item in filter(None, map(str.strip, spec.split(","))):
        match = re.fullmatch(r"([0-9]{1,4})|([0-9]{0,4})-([0-9]{0,4})", item)
        if not match:
            raise JobError(f"in {name}, {item!r} is not a field or a range of fields")
        if match[1]:
            fields.append(int(match[1]))
        elif match[3]:
            fields += range(int(match[2] or 0), int(match[3]) + 1)
        else:
            rests.append(slice(int(match[2] or 0), None))
    return fields, rests
