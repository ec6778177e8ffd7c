"""Pickles of everyday objects of a script that cloudpickle refuses, or names in a way that no worker can resolve."""

import gc
import struct
import sys
from collections.abc import Callable
from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from engine._core.pickles.randomness import reduced_generator

CachedFunction = type(cache(len))
Call = tuple[tuple[Any, ...], dict[str, Any]]


def reduced_script_object(obj: Any, can_pickle: Callable[[object], bool]) -> Any:
    """Return what `reducer_override` returns for `obj`, which is NotImplemented for all but these few kinds."""
    kind = type(obj)
    if kind is CachedFunction and not _is_importable(obj):
        calls = _cached_calls(obj)
        # Results such as connections are made again by the copy.
        calls = calls if calls and can_pickle(calls) else []
        attributes = {name: value for name, value in vars(obj).items() if name != "cache_parameters"}
        return _empty_cache, (obj.cache_parameters(),), (attributes, calls), None, None, _fill_cache
    if kind is cached_property:  # Up to Python 3.11 it holds a lock.
        return cached_property, (obj.func,), {"attrname": obj.attrname}
    if kind in (WeakKeyDictionary, WeakValueDictionary):  # `singledispatch` keeps one.
        return kind, (), None, None, iter(list(obj.items()))
    if kind is struct.Struct:
        return kind, (obj.format,)
    return reduced_generator(obj)


def _is_importable(function: Any) -> bool:
    try:
        module = function.__module__
        return module != "__main__" and attrgetter(function.__qualname__)(sys.modules[module]) is function
    except (AttributeError, KeyError):
        return False


def _cached_calls(function: Any) -> list[tuple[Call, Any]]:
    """Return the calls that the cache holds, with their results. Only the garbage collector is shown its dict."""
    dicts = [held for held in gc.get_referents(function) if type(held) is dict and held is not vars(function)]
    typed = function.cache_parameters()["typed"]
    calls = [_call_of(key, typed) for key in dicts[-1]] if dicts else []
    return [((arguments, named), function(*arguments, **named)) for arguments, named in calls]


def _call_of(key: Any, typed: bool) -> Call:
    """A key is a lone argument, or a tuple: the arguments, a marker, names and values in turn, and their types."""
    if type(key) is not tuple:
        return (key,), {}
    marker = next((i for i, item in enumerate(key) if item is _keyword_marker()), None)
    if marker is None:
        return key[: len(key) // 2] if typed else key, {}
    named_count = (len(key) - 2 * marker - 1) // 3 if typed else (len(key) - marker - 1) // 2
    named = key[marker + 1 : marker + 1 + 2 * named_count]
    return key[:marker], dict(zip(named[::2], named[1::2], strict=True))


@cache
def _keyword_marker() -> object:
    return next(held for held in gc.get_referents(_keyword_marker) if type(held) is object)


def _empty_cache(parameters: dict[str, Any]) -> Any:
    """Return a cache whose function is set later, since that may refer to the cache."""
    return lru_cache(**parameters)(partial(NotImplementedError))


def _fill_cache(cached: Any, state: tuple[dict[str, Any], list[tuple[Call, Any]]]) -> None:
    """A cache can only be filled by calls, so its partial gives the known results for a moment."""
    attributes, calls = state
    inner = cached.__wrapped__
    result: Any = None
    inner.__setstate__((lambda *_, **__: result, (), None, None))
    for (arguments, named), result in calls:  # noqa: B007
        cached(*arguments, **named)
    inner.__setstate__((attributes["__wrapped__"], (), None, None))
    vars(cached).update(attributes)
