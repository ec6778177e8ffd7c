"""Native mappers of text."""

from typing import Any

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.lib._ranking import ValuesAsKeys
from engine.lib._words import WordsMapper
from engine.mapper import SinkMapper


class Words(SinkMapper[object, str | bytes, Any, int]):
    """A native mapper that gives (word, 1) for each word of `value.split()`, in lower case with `lower=True`."""

    def __init__(self, lower: bool = False) -> None:
        self.lower = lower

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        return WordsMapper(context.meter, out, self.lower)


class ValueAsKey(SinkMapper[object, Any, Any, None]):
    """A native mapper that gives (value, None) for each record, so that a job with no reducer sorts the records."""

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        return ValuesAsKeys(context.meter, out)
