"""Which of Hadoop's classes the pairs of a job stand for as they go along, and their change into other forms."""

from typing import NamedTuple

from engine._core.sinks.relay import linked
from engine._core.sinks.sink import Sink


class Kinds(NamedTuple):
    """The names of the classes of the keys and the values."""

    key: str
    value: str


TYPED = "TypedBytesWritable"
TEXTS = Kinds("Text", "Text")
LINES = Kinds("LongWritable", "Text")

# Each -io mode has the form that a program reads, and the classes that its output stands for.
MODES = {
    "text": ("ON_PIPE", TEXTS),
    "keyonlytext": ("ON_PIPE", Kinds("Text", "NullWritable")),
    "rawbytes": ("RAWBYTES", Kinds("BytesWritable", "BytesWritable")),
    "typedbytes": ("TYPEDBYTES", Kinds(TYPED, TYPED)),
}
# Each form has the classes whose values can go to a writer as they are.
_READY = {
    "IN_FILE": {"Text", "LongWritable", "IntWritable", "NullWritable"},
    "ON_PIPE": {"Text", "LongWritable", "IntWritable", "BytesWritable"},
    "AS_TEXT": {"Text"},
    "RAWBYTES": {"BytesWritable", TYPED},
    "TYPEDBYTES": {TYPED},
}


def recoder(kinds: Kinds, form: str | None, out: Sink) -> Sink:
    """Return a sink that takes pairs of those kinds and gives them to `out` in that form. It may be `out` itself."""
    if form is None or _READY[form].issuperset(kinds):
        return out
    from engine.streaming import _recoding as recoding

    return recoding.Recoder(out.meter, out, *native_kinds(kinds), recoding.Form[form])


def native_kinds(kinds: Kinds) -> tuple[int, int]:
    from engine.formats.sequence.writables import CLASSES
    from engine.streaming import _recoding as recoding

    key, value = (recoding.TYPED if name == TYPED else CLASSES.index(name) for name in kinds)
    return key, value


def recoded(kinds: Kinds, form: str | None, sink: Sink) -> Sink:
    """Return a sink as `recoder` does, but one whose `close` closes `sink` too."""
    first = recoder(kinds, form, sink)
    return sink if first is sink else linked([first, sink])
