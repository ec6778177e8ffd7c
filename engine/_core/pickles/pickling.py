"""Pickles of jobs and of values, in which a script's or a notebook's classes keep their identity.

cloudpickle alone would put a whole class into every value, and loading it in the user's own process would
rebind that class's methods to copies of their globals. Here a class's definition travels once, to the workers
only, and everything else names it by a token.
"""

import io
import marshal
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import CodeType, SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import cloudpickle

from engine._core.pickles.script_objects import reduced_script_object

_tokens: WeakKeyDictionary[type, bytes] = WeakKeyDictionary()
_classes: WeakValueDictionary[bytes, type] = WeakValueDictionary()
_local = threading.local()
_NOWHERE = SimpleNamespace(write=lambda data: None)


def _known_class(token: bytes) -> type:
    return _classes[token]


def _register(classes: dict[bytes, type]) -> None:
    _classes.update(classes)
    _tokens.update({cls: token for token, cls in classes.items()})


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is CodeType:  # cloudpickle drops the file name, which tracebacks and pdb need.
            return marshal.loads, (marshal.dumps(obj),)
        reduced = super().reducer_override(obj)
        if reduced is not NotImplemented and isinstance(obj, type) and hasattr(obj, "__struct_config__"):
            from engine._core.pickles.struct_pickling import with_fields

            return with_fields(obj, reduced)
        return reduced


class _JobPickler(_Pickler):
    """Pickles the user's code and what it holds. Values do without this, and so are copied exactly and sooner."""

    copies_caches = True

    def reducer_override(self, obj: Any) -> Any:
        reduced = reduced_script_object(obj, self._can_copy_cache)
        return super().reducer_override(obj) if reduced is NotImplemented else reduced

    def _can_copy_cache(self, contents: object) -> bool:
        if not self.copies_caches:
            return False
        trial = _JobPickler(_NOWHERE)
        trial.copies_caches = False  # A cache may hold itself.
        try:
            trial.dump(contents)
        except Exception:
            return False
        return True


class _WatchedPickler(_JobPickler):
    def __init__(self, watch: Callable[[object], None]) -> None:
        super().__init__(_NOWHERE)
        self._watch = watch

    def reducer_override(self, obj: Any) -> Any:
        self._watch(obj)
        return super().reducer_override(obj)


class _DefiningPickler(_JobPickler):
    """Pickles as cloudpickle does, and gives a token to each class that it has to define."""

    def __init__(self) -> None:
        super().__init__(_NOWHERE)
        self.defined: dict[bytes, type] = {}

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented and obj.__module__ != "builtins":
            token = _tokens.setdefault(obj, os.urandom(8))
            _classes[token] = obj
            self.defined[token] = obj
        return reduced


class _NamingPickler(_Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type) and (token := _tokens.get(obj)):
            return _known_class, (token,)
        return super().reducer_override(obj)


class _NamingJobPickler(_NamingPickler, _JobPickler):
    pass


def short_name(cls: type) -> bytes | None:
    """Return a few bytes for `class_named`, if they will do where a pickle would. They never start as one does."""
    if token := _tokens.get(cls):
        return b"#" + token
    with suppress(pickle.PicklingError, AttributeError):
        if "." not in cls.__qualname__ and dumps(cls) == pickle.dumps(cls, cloudpickle.DEFAULT_PROTOCOL):
            return f"{cls.__module__}:{cls.__qualname__}".encode()
    return None


def class_named(name: bytes) -> Any:
    if name.startswith(b"#"):
        return _known_class(name[1:])
    module, attribute = name.decode().split(":")
    return getattr(import_module(module), attribute)


def _forget_shapes() -> None:
    if flat_objects := sys.modules.get("engine._core.codec.flat_objects"):
        flat_objects.forget()


def define_classes(obj: object) -> bytes:
    """Return the definitions of the classes that `obj` needs and that no import can give."""
    _forget_shapes()
    finder = _DefiningPickler()
    finder.dump(obj)
    file = io.BytesIO()
    _JobPickler(file).dump(finder.defined)
    return file.getvalue()


def load_classes(definitions: bytes) -> object:
    """Make those classes known in a worker, for as long as it keeps the result."""
    classes = pickle.loads(definitions)
    _register(classes)
    _forget_shapes()  # Spark's workers outlive a job.
    return classes


def dumps_job(obj: object) -> bytes:
    """Pickle the parts of a job as `dumps` pickles a value."""
    _NamingJobPickler(file := io.BytesIO()).dump(obj)
    return file.getvalue()


def walk(obj: object, watch: Callable[[object], None]) -> None:
    """Call `watch` for each object other than plain data that a worker needs for `obj`, just before it is pickled."""
    _WatchedPickler(watch).dump(obj)


def name_of_uncopyable(obj: object) -> str | None:
    """Return a phrase for the user's variable that keeps `obj` from being pickled."""
    from engine._core.pickles.users_code import name_of

    seen: list[object] = []
    try:
        walk(obj, seen.append)
    except Exception:
        return name_of(seen[-1], seen[:-1]) if seen else None
    return None


def dumps(obj: object) -> bytes:
    """Return a pickle for `pickle.loads`, here or in a process that has loaded the job's classes."""
    # Making a pickler costs more than most values do. It is taken while in use, since pickling can re-enter.
    file, pickler = _local.__dict__.pop("idle", None) or (file := io.BytesIO(), _NamingPickler(file))
    pickler.dump(obj)
    data: bytes = file.getvalue()
    file.seek(0)
    file.truncate()
    pickler.memo = {}
    pickler.globals_ref.clear()
    _local.idle = file, pickler
    return data
