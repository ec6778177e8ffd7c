"""Finds the syntax tree of a live function, and proves that it is the code that would run."""

import __future__

import ast
import linecache
import os
import warnings
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from engine import errors

Definition: TypeAlias = ast.FunctionDef | ast.Lambda
_PYTHON = os.path.dirname(ast.__file__) + os.sep
_ENGINE = os.path.dirname(errors.__file__) + os.sep


class Sources:
    """`texts` are the files, by name, that may not be on this machine's disk."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._modules: dict[str, ast.Module] = {}
        self._definitions: dict[tuple[str, CodeType], Definition | None] = {}

    def is_library(self, path: str) -> bool:
        """Whether the file is Python's own or the engine's. Their functions are not inlined."""
        return path.startswith(("<frozen", _ENGINE)) or (path.startswith(_PYTHON) and "site-packages" not in path)

    def definition_of(self, function: FunctionType) -> Definition | None:
        """None if there is no source, or if the file has been edited since."""
        key = function.__code__.co_filename, function.__code__
        if key not in self._definitions:
            with warnings.catch_warnings(action="ignore"):  # Python has given them once already.
                try:
                    self._definitions[key] = self._find(function)
                except (SyntaxError, ValueError):
                    self._definitions[key] = None
        return self._definitions[key]

    def module_at(self, path: str) -> ast.Module:
        """The tree of a file in which `definition_of` has found a function."""
        return self._modules[path]

    def _find(self, function: FunctionType) -> Definition | None:
        code = function.__code__
        path = code.co_filename
        if path not in self._modules:
            self._modules[path] = ast.parse(self._texts.get(path) or "".join(linecache.getlines(path)))
        module = self._modules[path]
        for statement in module.body:
            if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
                found = _definition_in(statement, code)
                # A notebook compiles each statement alone, and a file's imports change how its calls are compiled.
                if found and any(_defines(body, code) for body in (module.body, [statement])):
                    return found
        return None


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def _defines(statements: list[ast.stmt], wanted: CodeType) -> bool:
    flags = wanted.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    pending = [compile(ast.Module(statements, []), wanted.co_filename, "exec", flags, dont_inherit=True)]
    while pending and pending[-1] != wanted:
        pending += [each for each in pending.pop().co_consts if isinstance(each, CodeType)]
    return bool(pending)


def _definition_in(statement: ast.stmt, code: CodeType) -> Definition | None:
    found = [
        node
        for node in ast.walk(statement)
        if isinstance(node, Definition)
        and (getattr(node, "name", "<lambda>"), _first_line(node)) == (code.co_name, code.co_firstlineno)
    ]
    if code.co_name == "<lambda>":
        # Of the lambdas on a line it is the innermost whose body holds all the code's instructions.
        spans = {(line, start, last, end) for line, last, start, end in code.co_positions()}
        found = [node for node in found if _is_within(spans, node.body)][-1:]
    return found[0] if len(found) == 1 else None


def _is_within(spans: set[Any], body: object) -> bool:
    assert isinstance(body, ast.expr)
    real = [span for span in spans if None not in span and span[:2] != span[2:] and (span[1], span[3]) != (0, 0)]
    first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return bool(real) and all(first <= span[:2] and span[2:] <= last for span in real)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below this one that belong to the same function."""
    if isinstance(node, ast.comprehension):
        children: list[ast.AST] = [node.iter, *node.ifs]
    elif isinstance(node, Definition | ast.AsyncFunctionDef):
        children = [node.args, *getattr(node, "decorator_list", ())]
    else:
        children = [] if isinstance(node, ast.ClassDef) else list(ast.iter_child_nodes(node))
    for child in children:
        yield child
        yield from _own_nodes(child)


class Outline:
    """What a function's body says about its names."""

    def __init__(self, definition: Definition) -> None:
        body = definition.body if isinstance(definition.body, list) else [definition.body]
        nodes = [node for statement in body for node in (statement, *_own_nodes(statement))]
        arguments = definition.args
        parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg]
        assigned = {parameter.arg for parameter in parameters if parameter}
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                assigned.add(node.id)
            elif isinstance(node, ast.alias):
                assigned.add(node.asname or node.name.partition(".")[0])
            elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
                assigned.add(name)  # Of a definition, an `except` or a pattern.
        self.globals = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        nonlocals = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        self.locals = sorted(assigned - self.globals - nonlocals)
        self.is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
        self.has_closures = any(isinstance(node, Definition | ast.GeneratorExp) for node in nodes)
