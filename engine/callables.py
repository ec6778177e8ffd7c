"""How users' functions and methods are checked and called."""

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

from engine.context import Context
from engine.errors import JobError

if TYPE_CHECKING:
    from inspect import Signature

_HOOKS = {"setup": ("context",), "cleanup": ("context",)}
_MAPPER_METHODS = {"map": ("key", "value", "context"), "map_batch": ("batch", "context"), **_HOOKS}
_REDUCER_METHODS = {"reduce": ("key", "values", "context"), **_HOOKS}


def is_built_in(definition: object) -> bool:
    """Whether a class or a function is the engine's own."""
    return (definition.__module__ or "").startswith("engine.")


def checked(step: Any, base: type, role: str) -> Any:
    """`step`, if it is an instance of `base`, a function that can serve as one, or None."""
    if isinstance(step, type) and issubclass(step, base):
        raise JobError(f"the {role} is the class {step.__name__}; pass an instance, {step.__name__}(...)")
    if step is None:
        return step
    if isinstance(step, base):
        _check_methods(step, role)
        return step
    if not callable(step):
        raise JobError(f"the {role} must be a {base.__name__} or a function, not a {type(step).__name__}")
    if (found := _signature(step)) is not None:
        by_place, by_name = _wants_context(found)
        try:
            found.bind(*[None] * (2 + by_place), **({"context": None} if by_name else {}))
        except TypeError:
            pair = "key, value" if role == "mapper" else "key, values"
            raise JobError(f"the {role} must take ({pair}) or ({pair}, context), not {found}") from None
    return step


def _check_methods(step: object, role: str) -> None:
    """Refuse a method with the wrong parameters now. Later its failure would pass for that of a bad record."""
    for name, parameters in (_MAPPER_METHODS if role == "mapper" else _REDUCER_METHODS).items():
        method = getattr(step, name, None)
        is_hook = any(name in vars(kind) for kind in type(step).__mro__ if is_built_in(kind))
        if not (is_hook and isinstance(method, MethodType)) or is_built_in(method):
            continue
        if (found := _signature(method, follow_wrapped=False)) is not None:
            try:
                found.bind(*parameters)
            except TypeError:
                wanted = ", ".join(("self", *parameters))
                has = _signature(method.__func__, follow_wrapped=False)
                raise JobError(f"the {role}'s {type(step).__name__}.{name} must take ({wanted}), not {has}") from None


def bind(function: Callable[..., Any], context: Context) -> tuple[Callable[..., Any], Context | None]:
    """What to call with a key and a value, and the third argument to give it, if any."""
    found = _signature(function)
    by_place, by_name = (False, False) if found is None else _wants_context(found)
    return partial(function, context=context) if by_name else function, context if by_place else None


def _signature(function: Callable[..., Any], follow_wrapped: bool = True) -> "Signature | None":
    from inspect import signature  # It is slow to import, and native jobs never need it.

    try:
        return signature(function, follow_wrapped=follow_wrapped)
    except ValueError:  # Some compiled functions have no signature.
        return None


def _wants_context(found: "Signature") -> tuple[bool, bool]:
    """Whether it takes the context as its third argument, or else by name."""
    parameter = found.parameters.get("context")
    place = -1 if parameter is None else list(found.parameters).index("context")
    by_place = parameter is not None and place == 2 and parameter.kind is not parameter.KEYWORD_ONLY
    return by_place, place >= 2 and not by_place
