"""Proves that a reducer keeps nothing from one key to the next, and has no effect but its pairs and its counters.

It does so if nothing that outlasts a call can reach its variables, unless that thing cannot change.
"""

import ast
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from engine.descending import Descending
from engine.jit import purity
from engine.jit.analysis.reading import Reading
from engine.jit.frontend.source import Sources
from engine.jit.runtime.lookups import CELL, MISSING, look_up
from engine.mapper import Step

_READERS = (len, sorted, sum, min, max, list, tuple, set, dict, frozenset, enumerate, zip, any, all)
_HARMLESS = {id(each) for each in (*_READERS, bool, filter, iter, map, next, range, reversed, slice, Descending)}
_HARMLESS_MODULES = {"itertools", "heapq", "_heapq", "operator", "_operator", "statistics", "bisect", "_bisect"}
_HARMLESS_NAMES = {("_functools", "reduce"), ("_functools", "cmp_to_key"), ("fractions", "Fraction")}
_HARMLESS_NAMES |= {("collections", name) for name in ("Counter", "OrderedDict", "defaultdict", "deque")}
_READING_METHODS = {"keys", "values", "items"}
_OUTLASTING = ast.Global | ast.Import | ast.ImportFrom | ast.ClassDef | ast.With
_MAX_CHECKED_ITEMS = 100_000


def check_independent(reading: Reading, checked: set[object]) -> None:
    """Raises Unproven otherwise. `checked` has the functions that need no second look."""
    function = reading.function
    checked.add(function)
    if not _is_constant((*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())):
        reading.refuse(reading.definition, "a default argument that can change")
    for node in reading.nodes:
        if isinstance(node, _OUTLASTING) or (isinstance(node, ast.Nonlocal) and _leaves(reading, node)):
            reading.refuse(node)
        if isinstance(node, ast.Attribute) and (node.attr.startswith("__") or not isinstance(node.ctx, ast.Load)):
            reading.refuse(node)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            _check_name(reading, node, checked)


def _leaves(reading: Reading, node: ast.Nonlocal) -> bool:
    return not set(node.names).isdisjoint(reading.function.__code__.co_freevars)


def _check_name(reading: Reading, name: ast.Name, checked: set[object]) -> None:
    node: ast.AST = name
    parent = reading.parents[node]
    if name.id == "context" or (name.id in reading.parameters[2:3] and reading.is_step and reading.self_name):
        if not (isinstance(parent, ast.Attribute) and parent.attr == "increment"):
            reading.refuse(parent)
        return
    if name.id in reading.outline.locals and name.id != reading.self_name:
        return
    found = reading.resolve(name) if name.id == reading.self_name else reading.outer(name.id)
    if found is MISSING and name.id != reading.self_name and not _is_read_outside(reading.function.__code__, name.id):
        return  # It is the variable of a comprehension or of an inner function.
    while isinstance(parent, ast.Attribute) and (isinstance(found, ModuleType) or found is reading.instance):
        found = reading.attribute(found, parent.attr)
        node, parent = parent, reading.parents[parent]
    if _is_harmless(found) or _is_constant(found) or _is_only_read(reading, found, node):
        return
    if type(found) not in (FunctionType, MethodType) or isinstance(parent, ast.Attribute):
        reading.refuse(parent if isinstance(parent, ast.Attribute | ast.Subscript) else node)
    if getattr(found, "__func__", found) not in checked:
        check_independent(reading.called(found), checked)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _is_read_outside(code: CodeType, name: str) -> bool:
    return name in code.co_freevars or any(name in each.co_names for each in _codes_in(code))


def _is_harmless(found: Any) -> bool:
    """Whether it is a function or a class of the library's that changes at most its arguments."""
    name = purity.library_name(found)
    if name is None or found is hash:  # The hash of a text may differ from one worker to the next.
        return False
    if id(found) in _HARMLESS or name in _HARMLESS_NAMES or name[0] in _HARMLESS_MODULES:
        return True
    if isinstance(found, type) and issubclass(found, tuple):
        return found.__bases__ == (tuple,) and not _has_own_code(found)
    is_error = isinstance(found, type) and issubclass(found, Exception) and not _has_own_code(found)
    return is_error or purity.is_pure_function(found)


def _is_constant(value: Any) -> bool:
    kind = purity.kind_of(type(value))
    if kind is purity.HOLDER:
        return all(map(_is_constant, purity.parts_of(value)))
    if type(value) is BuiltinFunctionType:
        return _is_harmless(value)
    return kind is purity.IMMUTABLE and not hasattr(value, "update")


def _is_only_read(reading: Reading, table: Any, node: ast.AST) -> bool:
    """Whether it is a list, a set or a dict of constants, which this place neither changes nor keeps."""
    if purity.kind_of(type(table)) is not purity.MUTABLE or len(table) > _MAX_CHECKED_ITEMS:
        return False
    match parent := reading.parents[node]:
        case ast.Subscript(container, _, ast.Load()) | ast.For(_, container) | ast.comprehension(_, container):
            is_read = container is node
        case ast.Compare():
            is_read = True
        case ast.Attribute(_, method):
            is_read = method in _READING_METHODS or purity.is_pure_method(type(table), method)
        case _:
            is_read = any(reading.is_call(parent, reader) for reader in _READERS)
    return is_read and all(map(_is_constant, purity.parts_of(table)))


def _has_own_code(cls: type) -> bool:
    """Whether the job has written any of its methods. Those of named tuples and data classes are generated."""
    members = [member for base in cls.__mro__ for member in vars(base).values()]
    codes = [getattr(getattr(member, "fget", None) or member, "__code__", None) for member in members]
    paths = {code.co_filename for code in codes if isinstance(code, CodeType)}
    return any(path != "<string>" and not Sources({}).is_library(path) for path in paths)


def own_class_of(mapper: FunctionType, checked: set[object]) -> str | None:
    """The name of a class with methods of the job's own that the mapper uses, since a reducer might run those."""
    checked.add(mapper)
    named: list[Any] = [mapper.__globals__.get(name) for code in _codes_in(mapper.__code__) for name in code.co_names]
    for found in named + [look_up(CELL, mapper, index) for index in range(len(mapper.__code__.co_freevars))]:
        if isinstance(found, type) and not issubclass(found, Step) and _has_own_code(found):
            return found.__name__
        is_helper = type(found) is FunctionType and not Sources({}).is_library(found.__code__.co_filename)
        if is_helper and found not in checked and (name := own_class_of(found, checked)):
            return name
    return None
