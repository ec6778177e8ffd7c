"""`csv.reader` and `csv.DictReader` over lines that the record has made, and `io.StringIO` as a source of one."""

import ast
import csv
import io
from functools import partial
from typing import Any

from engine.jit import purity
from engine.jit.emitting.flow import Flow, integer
from engine.jit.emitting.symbols import UNKNOWN, Body, Data, Symbol, Tuple
from engine.jit.emitting.types import LIST, STR, TUPLE, Type
from engine.jit.frontend.builtins import COMPILED
from engine.jit.frontend.iteration import as_indexed, collect, for_each, lazy, start_iterating
from engine.jit.frontend.libraries import operate
from engine.jit.frontend.methods import fields_at
from engine.jit.frontend.operators import call_python, compare, truth
from engine.jit.library import _csv_rows

_OPTIONS = {"delimiter", "quotechar", "escapechar", "doublequote", "skipinitialspace", "quoting", "strict"}


def _row_by_python(line: str, **options: Any) -> list[str] | None:
    """None if the row does not end with the line."""
    rows = csv.reader([line, ""], **options)
    row = next(rows)
    return row if rows.line_num == 1 else None


def _constant_options(flow: Flow, named: dict[str, Symbol]) -> dict[str, Any]:
    options = {name: symbol.known() for name, symbol in named.items()}
    if not options.keys() <= _OPTIONS or any(each is UNKNOWN for each in options.values()):
        flow.give_up("these options of a CSV reader")
    try:
        csv.reader((), **options)
    except (TypeError, ValueError):
        flow.give_up_on_error()
    return options


def _row(flow: Flow, line: Data, options: dict[str, Any]) -> Symbol:
    dialect = csv.reader((), **options).dialect
    has_quotes = dialect.quoting != csv.QUOTE_NONE
    is_usual = (
        dialect.delimiter.isascii()
        and dialect.delimiter not in '"\r\n\0'
        and not (dialect.escapechar or dialect.skipinitialspace or dialect.strict)
        and dialect.quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE)
        and (not has_quotes or (dialect.quotechar == '"' and dialect.doublequote))
    )
    with flow.handled_by(None):
        if not is_usual:
            return call_python(flow, partial(_row_by_python, **options), [line], gives=Type(LIST))
        arguments = line, integer(ord(dialect.delimiter)), flow.literal(has_quotes)
        found = operate(flow, _csv_rows, "find_cells", *arguments, gives=Type(TUPLE))
    site = flow.unique("csv row")
    fields = fields_at(flow, site, Data(Type(STR), line.head, found.word), found, is_one_byte=True)
    return collect(flow, fields) if site in flow.guesses else fields


def _reader(flow: Flow, lines: Symbol, /, **named: Symbol) -> Symbol:
    options, source = _constant_options(flow, named), start_iterating(flow, lines)

    def run(body: Body) -> None:
        for_each(flow, source, lambda line: body(_row(flow, flow.narrow(flow.data(line), STR), options)))

    return lazy(flow, run)


def _dict_reader(flow: Flow, f: Symbol, fieldnames: Symbol, **named: Symbol) -> Symbol:
    rows = _reader(flow, f, **named)
    if not isinstance(fieldnames, Data | Tuple):
        fieldnames = flow.data(fieldnames)

    def run(body: Body) -> None:
        def with_names(row: Symbol) -> None:
            with flow.handled_by(None):
                names = as_indexed(flow, fieldnames)
                flow.require(flow.code.compare("eq", names.count(), as_indexed(flow, row).count()))
                made = COMPILED[id(dict)](flow, COMPILED[id(zip)](flow, names, row))
            body(made)

        for_each(flow, rows, lambda row: flow.when(truth(flow, row), lambda: with_names(row)))

    return lazy(flow, run)


def _string_io(flow: Flow, initial_value: Symbol) -> Symbol:
    text = flow.narrow(flow.data(initial_value), STR)
    flow.require(compare(flow, ast.NotIn, flow.literal("\n"), text))
    return lazy(flow, lambda body: flow.when(truth(flow, text), lambda: body(text)))


for _function, _name, _emitter in (
    (csv.reader, ("_csv", "reader"), _reader),
    (csv.DictReader, ("csv", "DictReader"), _dict_reader),
    (io.StringIO, ("_io", "StringIO"), _string_io),
):
    if purity.library_name(_function) == _name:  # A program may have put its own there.
        COMPILED[id(_function)] = _emitter
