"""Loads the parts of the compiler in `engine.jit.library`, so that a job pays only for the modules that it uses.

When such a part is imported, it adds its functions to `builtins.COMPILED`. It calls its own operations by `operate`.
"""

from importlib import import_module
from types import ModuleType

from engine.jit import purity
from engine.jit.emitting.flow import Flow
from engine.jit.emitting.symbols import Data
from engine.jit.emitting.types import ANY, Type
from engine.jit.program import Constant

# The part for each module, by the name that the module's functions were defined with.
_PARTS = {
    **{name: name for name in ("collections", "heapq", "itertools", "math")},
    "_heapq": "heapq",
    **dict.fromkeys(("_functools", "_operator"), "functional"),
    "json": "json",
    "re": "regex",
    **dict.fromkeys(("csv", "_csv", "_io"), "csv"),
}


def load_part_for(function: object) -> None:
    name = purity.library_name(function)
    if name is not None and name[0] in _PARTS:
        import_module(f"engine.jit.library.{_PARTS[name[0]]}")


def operate(flow: Flow, module: ModuleType, name: str, *arguments: Data, gives: Type = ANY) -> Data:
    """`flow.operate`, for an entry of that module's OPERATIONS."""
    key = f"{module.__name__}.{name}"
    flow.constants.setdefault(key, (len(flow.constants), Constant(module.OPERATIONS[name], None, False)))
    return flow.operate(key, *arguments, gives=gives)
