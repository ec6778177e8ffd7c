"""Which factories of a `defaultdict` compiled code may call, since they only make a new, constant value."""

import ast
import builtins
from collections import Counter, defaultdict
from collections.abc import Callable
from types import CodeType, FunctionType

CLASSES = (int, float, str, bool, list, tuple, dict, set, Counter)
_NAMED = {cls.__name__: cls for cls in (*CLASSES, defaultdict)}
_MAKING = (*(f"BUILD_{each}" for each in ("LIST", "TUPLE", "MAP", "SET", "CONST_KEY_MAP")), "LIST_EXTEND", "BINARY_OP")
_CALLING = ("LOAD_GLOBAL", "PUSH_NULL", "PRECALL", "CALL", "MAKE_FUNCTION", "RESUME", "RETURN_VALUE", "RETURN_CONST")
_HARMLESS = frozenset({*_MAKING, *_CALLING, "LOAD_CONST", "LOAD_SMALL_INT"})
_names_by_code: dict[CodeType, tuple[str, ...] | None] = {}


def _names_in(code: CodeType) -> tuple[str, ...] | None:
    """The globals that it reads; None if it does anything but build values from them and from constants."""
    if code not in _names_by_code:
        from dis import get_instructions

        inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
        is_harmless = None not in inner and all(each.opname in _HARMLESS for each in get_instructions(code))
        names = (*code.co_names, *(name for each in inner for name in each or ()))
        _names_by_code[code] = names if is_harmless else None
    return _names_by_code[code]


def is_plain_factory(factory: object) -> bool:
    if type(factory) is not FunctionType:
        return any(factory is cls for cls in CLASSES)
    names, seen = _names_in(factory.__code__), factory.__globals__
    return names is not None and all(
        name in _NAMED and seen.get(name, getattr(builtins, name, None)) is _NAMED[name] for name in names
    )


def builds_a_constant(node: ast.AST, value_of: Callable[[ast.Name], object]) -> bool:
    """The same for a lambda within compiled code, whose result is copied. So no part of it may be there twice."""
    match node:
        case ast.Name():
            return any(value_of(node) is cls for cls in _NAMED.values())
        case ast.BinOp(left=ast.List(elts=items), op=ast.Mult(), right=ast.Constant()):
            return all(isinstance(item, ast.Constant) for item in items)
        case ast.Lambda() | ast.arguments() | ast.Call() | ast.List() | ast.Tuple() | ast.Dict() | ast.UnaryOp():
            return all(builds_a_constant(child, value_of) for child in ast.iter_child_nodes(node))
    return isinstance(node, ast.Constant | ast.Load | ast.USub)
