"""Tells the user's own code from libraries, and finds the name under which that code holds an object."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from engine.errors import is_standard_library


def is_users_module(name: object) -> bool:
    """Return whether the module is the script, or a file that is not installed, Python's or the engine's."""
    if not isinstance(name, str) or name.partition(".")[0] == "engine":
        return False
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if name == "__main__" or not isinstance(file, str):
        return name == "__main__"
    return not (is_standard_library(file) or "site-packages" in file or "dist-packages" in file)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield the code itself, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def closure_of(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents


def name_of(target: object, holders: Sequence[object]) -> str | None:
    """Return a phrase for the variable that is or contains `target`, in the last of `holders` that has one."""
    searched: set[int] = set()
    for holder in reversed(holders):
        for phrase, value in _variables(holder):
            if _contains(value, target, searched):
                return phrase
    return None


def _variables(holder: Any) -> Iterator[tuple[str, object]]:
    owner = holder if isinstance(holder, FunctionType | type) else type(holder)
    if not is_users_module(owner.__module__):
        return
    if isinstance(holder, FunctionType):
        for name in (name for code in nested_code(holder.__code__) for name in code.co_names):
            yield f"the global {name}, which {holder.__name__} uses,", holder.__globals__.get(name)
        for name, value in closure_of(holder):
            yield f"the variable {name}, which {holder.__name__} uses,", value
        yield f"a default argument of {holder.__name__}", (holder.__defaults__, holder.__kwdefaults__)
    else:
        for name, value in getattr(holder, "__dict__", {}).items():
            yield f"the attribute {name} of {owner.__name__}", value


def _contains(value: object, target: object, searched: set[int]) -> bool:
    waiting = [value]
    while waiting:
        if (item := waiting.pop()) is target:
            return True
        if id(item) not in searched and not isinstance(item, FunctionType | ModuleType | type):
            if item is not value:  # `value` may be a temporary object, whose id another can get.
                searched.add(id(item))
            waiting += gc.get_referents(item)
    return False
