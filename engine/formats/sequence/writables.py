"""Hadoop's classes of keys and values, and how they meet Python's. A class's index in CLASSES is its *kind*."""

import math
import struct
from contextlib import suppress

from engine.descending import Descending
from engine.errors import JobError, OutputError

PACKAGE = "org.apache.hadoop.io."
CLASSES = [
    "Text",
    "BytesWritable",
    "NullWritable",
    "BooleanWritable",
    "ByteWritable",
    "ShortWritable",
    "IntWritable",
    "LongWritable",
    "VIntWritable",
    "VLongWritable",
    "FloatWritable",
    "DoubleWritable",
]
KINDS = {PACKAGE + name: kind for kind, name in enumerate(CLASSES)}
"""The kind of each class, by its full name."""
KINDS["org.apache.hadoop.typedbytes.TypedBytesWritable"] = CLASSES.index("BytesWritable")
_FOR_TYPES: dict[object, str] = {
    str: "Text",
    bytes: "BytesWritable",
    type(None): "NullWritable",
    bool: "BooleanWritable",
    int: "LongWritable",
    float: "DoubleWritable",
}


def full_name(name: str | type) -> str:
    """Return a class's full name, given its short or full name or the Python type that it stands for."""
    for full in KINDS:
        if _FOR_TYPES.get(name, name) in (full, full.rpartition(".")[2]):
            return full
    raise JobError(f"a SequenceFile cannot be written with the class {name!r}; choose from {', '.join(CLASSES)}")


def plain(value: object, kind: int | None) -> object:
    """Return the equal of a value in the types that the writer knows, or else the value."""
    from engine._core.codec.objects import from_numpy

    while isinstance(value, Descending):
        value = value.value
    value = from_numpy(value)
    if isinstance(value, str):
        if kind is not None and CLASSES[kind] == "Text":
            with suppress(UnicodeEncodeError):  # What errors="surrogateescape" read goes out as it came in.
                return value.encode("utf-8", "surrogateescape")
        return str.__str__(value)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    return float(value) if isinstance(value, float) else value


def misfit(value: object, is_key: bool, kind: int | None) -> OutputError:
    side = "key" if is_key else "value"
    what = "any Hadoop class" if kind is None else f"{CLASSES[kind]}, the class of this file's {side}s"
    return OutputError(
        f"a {side} of type {type(value).__name__} does not fit {what}; a SequenceFile's {side}s are all text, bytes, "
        f"None, booleans, integers or floats: convert it, set {side}_class=, or use JsonLinesOutputFormat()",
        record=value,
    )


def float_text(number: float, is_single: bool) -> str:
    """Return a float or a double as Java writes it: with the fewest digits that read back, and at least two."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if not is_single and 1e-3 <= abs(number) < 1e7:
        return repr(number)
    for decimals in range(1, 17):
        text = f"{number:.{decimals}e}"
        if _single(float(text)) == number if is_single else float(text) == number:
            break
    if not number or 1e-3 <= abs(float(text)) < 1e7:
        return repr(float(text))
    digits, exponent = text.split("e")
    return f"{digits}E{int(exponent)}"


def _single(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.inf
