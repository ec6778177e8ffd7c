"""A live function beside its syntax tree, and what its names stand for."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from engine.jit.frontend.source import Outline, Sources
from engine.jit.runtime.lookups import CELL, GLOBAL, INHERITED, MISSING, OWN, look_up

_MAX_CALL_DEPTH = 4
_PLAIN_ACCESS = object.__getattribute__
_LOOKS_AT_FRAMES = {"eval", "exec", "globals", "locals", "vars", "_getframe", "currentframe"}


class Unproven(Exception):
    """Its text says what stands in the way of a proof, and where."""


class Reading:
    """`instance` is what the first parameter of a method stands for."""

    def __init__(self, callee: Any, sources: Sources, caller: "Reading | None" = None) -> None:
        self.instance: Any
        self.instance, function = (callee.__self__, callee.__func__) if type(callee) is MethodType else (None, callee)
        name = getattr(function, "__name__", type(function).__name__)
        if type(function) is not FunctionType or sources.is_library(function.__code__.co_filename):
            raise Unproven(f"`{name}` is not a plain function of the job's")
        definition = sources.definition_of(function)
        if definition is None:
            raise Unproven(f"the source of `{name}` is missing or changed")
        self.function, self.definition, self.outline = function, definition, Outline(definition)
        self._sources, self._caller = sources, caller
        self._depth: int = 0 if caller is None else caller._depth + 1
        self.is_step = caller is None
        """Whether the engine calls it, and not another function."""
        self.body: list[Any] = definition.body if isinstance(definition.body, list) else [definition.body]
        self.nodes = [node for statement in self.body for node in ast.walk(statement)]
        self.parents = {child: node for node in ast.walk(definition) for child in ast.iter_child_nodes(node)}
        names = [each.arg for each in (*definition.args.posonlyargs, *definition.args.args)]
        self.self_name = names.pop(0) if names and self.instance is not None else None
        self.parameters = names
        if self._depth > _MAX_CALL_DEPTH or not _LOOKS_AT_FRAMES.isdisjoint(function.__code__.co_names):
            self.refuse(definition)

    def refuse(self, node: Any, construct: str = "") -> NoReturn:
        construct = construct or f"`{ast.unparse(node).splitlines()[0][:40]}`"
        raise Unproven(f"{construct} at {self.function.__code__.co_filename}:{node.lineno}")

    def called(self, callee: object) -> "Reading":
        return Reading(callee, self._sources, self)

    @cached_property
    def binders(self) -> dict[str, list[ast.AST]]:
        """For each name, the nodes that bind or delete it, those of inner scopes too."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for node in ast.walk(self.definition):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                found[node.id].append(node)
            elif isinstance(node, ast.alias):
                found[node.asname or node.name.partition(".")[0]].append(node)
            elif isinstance(node, ast.arg):
                found[node.arg].append(node)
            elif node is not self.definition and (name := getattr(node, "name", None) or getattr(node, "rest", None)):
                found[name].append(node)
        return dict(found)

    def reads_of(self, name: str) -> list[ast.Name]:
        named = [node for node in self.nodes if isinstance(node, ast.Name) and node.id == name]
        return [node for node in named if isinstance(node.ctx, ast.Load)]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Those below the definition, from the nearest on."""
        while (node := self.parents[node]) is not self.definition:
            yield node

    def outer(self, name: str) -> Any:
        """What a name stands for outside the function, or MISSING if it has no value that the job leaves alone."""
        code = self.function.__code__
        if name in _rebound(self._sources.module_at(code.co_filename)) or self._is_set_from_outside(name):
            return MISSING
        if name in code.co_freevars:
            return look_up(CELL, self.function, code.co_freevars.index(name))
        return look_up(GLOBAL, self.function, name)

    def _is_set_from_outside(self, name: str) -> bool:
        """Whether the file of a caller in another module may assign that global, as `module.name = ...` does."""
        caller = self._caller
        while caller is not None:
            if caller.function.__globals__ is not self.function.__globals__ and name in caller._assigned_attributes:
                return True
            caller = caller._caller
        return False

    @cached_property
    def _assigned_attributes(self) -> set[str]:
        """The names of the attributes that any code in the function's file sets."""
        nodes = ast.walk(self._sources.module_at(self.function.__code__.co_filename))
        return {node.attr for node in nodes if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)}

    def resolve(self, node: ast.AST) -> Any:
        """The object that a name or a dotted name surely stands for, or MISSING."""
        if isinstance(node, ast.Name):
            if node.id == self.self_name and len(self.binders[node.id]) == 1:
                return self.instance
            return MISSING if node.id in self.binders else self.outer(node.id)
        if not isinstance(node, ast.Attribute) or (owner := self.resolve(node.value)) is MISSING:
            return MISSING
        return MISSING if node.attr in self._assigned_attributes else self.attribute(owner, node.attr)

    def attribute(self, owner: Any, name: str) -> Any:
        """What a module or `self` now has under that name, or MISSING."""
        if isinstance(owner, ModuleType):
            return look_up(OWN, owner, name)
        if owner is not self.instance or look_up(INHERITED, type(owner), "__getattribute__") is not _PLAIN_ACCESS:
            return MISSING
        inherited, own = look_up(INHERITED, type(owner), name), look_up(OWN, owner, name)
        if own is not MISSING:
            return MISSING if hasattr(type(inherited), "__set__") else own
        if type(inherited) is FunctionType:
            return MethodType(inherited, owner)
        return inherited.__func__ if type(inherited) is staticmethod else inherited

    def is_call(self, node: ast.AST, function: object, count: int = 1) -> bool:
        """Whether it calls that function with so many plain arguments."""
        return (
            isinstance(node, ast.Call)
            and self.resolve(node.func) is function
            and len(node.args) == count
            and not node.keywords
            and not any(isinstance(each, ast.Starred) for each in node.args)
        )


@lru_cache(maxsize=4)
def _rebound(module: ast.Module) -> set[str]:
    return {name for node in ast.walk(module) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
