"""F-strings, `%` and `format`. A constant template is taken apart now, and Python formats whatever is unusual."""

import re
from _string import formatter_parser  # type: ignore[import-not-found]

from engine.jit.emitting.flow import Flow, integer
from engine.jit.emitting.symbols import Data, Symbol, Tuple
from engine.jit.emitting.types import FLOAT, INT, OBJECT, STR, TUPLE, Type
from engine.jit.frontend.iteration import readable
from engine.jit.frontend.operators import call_python
from engine.jit.frontend.pure_calls import time_as_text

TEXT = Type(STR)
_CONVERSIONS = {"r": repr, "a": ascii}
_PERCENT = r"%(%|s|0?[0-9]*d|\.[0-9]f)"


def to_str(flow: Flow, value: Symbol, function: str = "str") -> Data:
    data = readable(flow, value)
    if not data.type.kinds & OBJECT or function == "str":
        data = time_as_text(flow, data) or data
    return data if data.type.kinds == STR else flow.operate("to_str", data, flow.literal_object(function), gives=TEXT)


def convert(flow: Flow, value: Symbol, conversion: str) -> Data:
    """What `!s`, `!r` or `!a` gives."""
    return (
        to_str(flow, value) if conversion == "s" else call_python(flow, _CONVERSIONS[conversion], [value], gives=TEXT)
    )


def format_value(flow: Flow, value: Symbol, spec: Symbol) -> Data:
    known = spec.known()
    if known == "":
        return to_str(flow, value, "format")
    if type(known) is str and (found := re.fullmatch(r"\.([0-9])f|(?:0(1?[0-9]))?d", known)):
        operation = "format_int" if found[1] is None else "format_fixed"
        digits = integer(int(found[1] or found[2] or 0))
        return flow.operate(operation, readable(flow, value), flow.data(spec), digits, gives=TEXT)
    as_time = time_as_text(flow, value, spec) if type(known) is str else None
    return as_time or call_python(flow, format, [value, spec], gives=TEXT)


def join_pieces(flow: Flow, pieces: list[Data]) -> Data:
    if len(pieces) == 1:
        return pieces[0]
    return flow.operate_surely("join", flow.literal(""), flow.tuple_on_stack(pieces), gives=TEXT)


def percent(flow: Flow, template: str, arguments: Symbol) -> Data | None:
    """`template % arguments`, if it needs only the usual conversions."""
    if isinstance(arguments, Tuple):
        values = list(arguments.items)
    elif isinstance(arguments, Data) and not arguments.type.kinds & (TUPLE | OBJECT):
        values = [arguments]
    else:
        return None
    parts = re.split(_PERCENT, template)
    specs = [spec for spec in parts[1::2] if spec != "%"]
    if any("%" in text for text in parts[::2]) or len(specs) != len(values):
        return None
    for spec, value in zip(specs, values, strict=True):
        kinds = value.type.kinds if isinstance(value, Data) else TUPLE
        if spec != "s" and kinds != INT and (kinds != FLOAT or spec.endswith("d")):
            return None
    pieces = []
    for index, part in enumerate(parts):
        if index % 2 == 0 or part == "%":
            pieces.append(flow.literal(part))
        else:
            value = values.pop(0)
            pieces.append(to_str(flow, value) if part == "s" else format_value(flow, value, flow.literal(part)))
    return join_pieces(flow, pieces)


def format_method(flow: Flow, template: str, arguments: list[Symbol], named: dict[str, Symbol]) -> Data | None:
    """`template.format(...)`, if each field is a plain position or name."""
    try:
        parts = list(formatter_parser(template))
    except ValueError:
        return None
    names = [name for _, name, _, _ in parts if name is not None]
    by_name = {str(place): value for place, value in enumerate(arguments)} | named
    if "" in names and any(name.isdigit() for name in names):
        return None
    automatic = iter(range(len(names)))
    names = [name or str(next(automatic)) for name in names]
    if not set(names) <= set(by_name) or any("{" in (spec or "") or c not in (None, *"sra") for _, _, spec, c in parts):
        return None
    pieces = []
    for text, name, spec, conversion in parts:
        pieces.append(flow.literal(text))
        if name is not None:
            value = by_name[names.pop(0)]
            pieces.append(
                format_value(flow, convert(flow, value, conversion) if conversion else value, flow.literal(spec))
            )
    return join_pieces(flow, pieces)
