"""What the script has changed in its interpreter, carried to a worker that could not be forked from it.

That is the standard settings, and the variables of imported modules that the job's code names.
"""

import dis
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum
from functools import reduce
from importlib import import_module
from traceback import walk_stack
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from engine._core.pickles import pickling
from engine._core.pickles.script_objects import CachedFunction
from engine._core.pickles.users_code import closure_of, is_users_module, nested_code
from engine.errors import JobError
from engine.process.printing import logging_levels, set_logging_levels

_PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset)
_OF_THE_PROCESS = ("sys", "os", "time", "engine")  # The variables of these modules are each process's own.
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_LOCALE_PARTS = ("LC_COLLATE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME")
_NUMPY_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
_NUMPY_PRINTING = {"precision": 8, "threshold": 1000, "linewidth": 75, "suppress": False, "legacy": False}


class _Setting(NamedTuple):
    module: str
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]
    default: object = None
    """This value is not carried, which spares the worker an import."""


def _set_time_zone(module: Any, zone: str | None) -> None:
    os.environ.pop("TZ", None) if zone is None else os.environ.update(TZ=zone)
    time.tzset()


def _set_warning_filters(warnings: Any, filters: list[Any]) -> None:
    warnings.resetwarnings()
    warnings.filters[:] = filters


_SETTINGS = [
    _Setting("decimal", lambda m: m.getcontext().copy(), lambda m, context: m.setcontext(context)),
    _Setting("csv", lambda m: m.field_size_limit(), lambda m, limit: m.field_size_limit(limit), 128 << 10),
    _Setting(
        "csv",
        lambda m: {
            name: {key: getattr(m.get_dialect(name), key) for key in dir(m.get_dialect(name)) if key[0] != "_"}
            for name in set(m.list_dialects()) - {"excel", "excel-tab", "unix"}
        },
        lambda m, dialects: [m.register_dialect(name, **options) for name, options in dialects.items()],
        {},
    ),
    _Setting("sys", lambda m: m.getrecursionlimit(), lambda m, limit: m.setrecursionlimit(limit), 1000),
    _Setting("sys", lambda m: m.get_int_max_str_digits(), lambda m, limit: m.set_int_max_str_digits(limit)),
    _Setting("socket", lambda m: m.getdefaulttimeout(), lambda m, seconds: m.setdefaulttimeout(seconds)),
    _Setting("calendar", lambda m: m.firstweekday(), lambda m, day: m.setfirstweekday(day), 0),
    _Setting("os", lambda m: m.environ.get("TZ"), _set_time_zone),
    _Setting(
        "locale",
        lambda m: {part: m.setlocale(getattr(m, part)) for part in _LOCALE_PARTS},
        lambda m, names: [m.setlocale(getattr(m, part), name) for part, name in names.items()],
        dict.fromkeys(_LOCALE_PARTS, "C"),
    ),
    _Setting(
        "warnings",
        # A library's own category would make the worker import that library, so only its errors are worth carrying.
        lambda m: [entry for entry in m.filters if entry[0] == "error" or entry[2].__module__ == "builtins"],
        _set_warning_filters,
    ),
    _Setting("numpy", lambda m: m.geterr(), lambda m, errors: m.seterr(**errors), _NUMPY_ERRORS),
    _Setting(
        "numpy",
        lambda m: {name: m.get_printoptions()[name] for name in _NUMPY_PRINTING},
        lambda m, options: m.set_printoptions(**options),
        _NUMPY_PRINTING,
    ),
]


class _Variable(NamedTuple):
    module: str
    path: tuple[str, ...]
    """The names of the classes that it is in, if any, and then its own."""
    pickled: bytes | None
    """This is None if the value cannot be copied."""
    type_name: str
    module_file: str | None


class ScriptState:
    """The driver makes this from the parts of a job, and a worker applies it."""

    def __init__(self, job: object) -> None:
        reach = _Reach(job)
        self._variables = reach.variables
        self.calls_hash = reach.calls_hash
        """A worker that is not forked gives other results of `hash` than the script."""
        self.rival_hash_call = _hash_call_outside(reach.codes) if reach.calls_hash and not _has_fixed_hash() else None
        """Where the script calls `hash` too, if its results there would not match the job's."""
        self._logging_levels = logging_levels()
        values = {n: each.read(sys.modules[each.module]) for n, each in enumerate(_SETTINGS) if _is_loaded(each)}
        self._settings = pickling.dumps({n: value for n, value in values.items() if value != _SETTINGS[n].default})

    @property
    def is_complete(self) -> bool:
        """Whether a worker is sure to do as the script would."""
        return not self.calls_hash and all(variable.pickled is not None for variable in self._variables)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The settings are put back afterwards, since Spark's processes go on to serve other programs."""
        set_logging_levels(self._logging_levels)
        with ExitStack() as undo:
            for number, value in pickle.loads(self._settings).items():
                setting = _SETTINGS[number]
                module = import_module(setting.module)
                undo.callback(setting.write, module, setting.read(module))
                setting.write(module, value)
            for variable in self._variables:
                _apply(variable)
            yield


def called_random_modules(job: object, modules: list[str]) -> list[str]:
    """Those of the modules whose shared generator the job's code draws from."""
    reach = _Reach(job)
    return [module for module in modules if reach.draws_from(module)]


def _has_fixed_hash() -> bool:
    return os.environ.get("PYTHONHASHSEED", "").isdecimal()


def _hash_call_outside(job_codes: set[CodeType]) -> str | None:
    """The place of a call of `hash` in the script's running code, or in its comprehensions, that is not the job's."""
    running = [frame for top in sys._current_frames().values() for frame, _ in walk_stack(top)]
    codes = [frame.f_code for frame in running if frame.f_globals.get("__name__") == "__main__"]
    for code in codes:
        if code in job_codes:
            continue
        codes += [part for part in code.co_consts if getattr(part, "co_name", None) in _COMPREHENSIONS]
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and instruction.argval == "hash":
                return f"{code.co_filename}:{instruction.positions and instruction.positions.lineno}"
    return None


def _is_loaded(setting: _Setting) -> bool:
    module = sys.modules.get(setting.module)
    return module is not None and not getattr(module.__spec__, "_initializing", False)


def _file_of(module: str) -> str | None:
    return getattr(sys.modules.get(module), "__file__", None)


def _apply(variable: _Variable) -> None:
    *classes, name = variable.path
    try:
        owner = reduce(getattr, classes, import_module(variable.module))
    except (ImportError, AttributeError):  # If a task does need the module, that task says so.
        return
    imported = vars(owner).get(name, ...)
    file = _file_of(variable.module)
    is_path = isinstance(imported, str | os.PathLike)
    if file and file != variable.module_file and is_path and str(imported).startswith(os.path.dirname(file)):
        return  # The value was made from `__file__`, and an executor has the module in another folder.
    if variable.pickled is None:
        if type(imported).__name__ != variable.type_name:
            raise JobError(
                f"the program has set {'.'.join([variable.module, *variable.path])} to a {variable.type_name}, which "
                "cannot be copied for the job's tasks; set it in setup(), or when its module is imported"
            )
        return
    with suppress(Exception):  # What the import made may not be picklable.
        if pickling.dumps_job(imported) == variable.pickled:
            return
    value = pickle.loads(variable.pickled)
    # Other modules may hold the imported object too, so it is changed in place where it can be.
    if value is imported:
        return
    if type(value) is not type(imported):
        setattr(owner, name, value)
    elif type(value) is list:
        imported[:] = value
    elif type(value) in (dict, set):
        imported.clear()
        imported.update(value)
    elif _is_plain_instance(value):
        vars(imported).clear()
        vars(imported).update(vars(value))
    else:
        setattr(owner, name, value)


def _is_plain_instance(value: object) -> bool:
    """Whether all of its state is in its `__dict__`."""
    bases = type(value).__mro__[:-1]
    return not isinstance(value, Enum) and bool(bases) and all(_is_plain_class(base) for base in bases)


def _is_plain_class(cls: type) -> bool:
    return is_users_module(cls.__module__) and "__slots__" not in vars(cls)


class _Reach:
    """Follows a job's code into the user's modules, and pickles the variables there that any of that code names."""

    def __init__(self, job: object) -> None:
        self.variables: list[_Variable] = []
        self.calls_hash = False
        self.codes: set[CodeType] = set()
        self._names: set[str] = set()
        self._imports: set[str] = set()
        self._generators: set[int] = set()
        self._assigned: set[tuple[str, str]] = set()
        self._namespaces: list[Any] = []
        self._noted: dict[int, object] = {}
        with suppress(Exception):  # The job's own pickling explains a failure.
            pickling.walk(job, self._note)
        taken: set[tuple[int, str]] = set()
        while waiting := [
            (namespace, name)
            for namespace in self._namespaces
            for name in sorted(self._names.intersection(vars(namespace).copy()))
            if (id(namespace), name) not in taken
        ]:
            for namespace, name in waiting:
                taken.add((id(namespace), name))
                self._take(namespace, name)
        # The job's own code assigns these, as it does a connection that it opens on first use.
        self.variables = [v for v in self.variables if v.pickled or (v.module, v.path[-1]) not in self._assigned]

    def draws_from(self, name: str) -> bool:
        """Whether the code holds the generator behind a module's functions, or names the module and one of those."""
        module = sys.modules[name]
        shared = module.random.__self__
        functions = {key for key, value in vars(module).items() if getattr(value, "__self__", None) is shared}
        is_named = id(module) in self._noted or name.partition(".")[0] in self._imports
        return id(shared) in self._generators or (is_named and not functions.isdisjoint(self._names))

    def _pickle(self, value: object) -> bytes | None:
        try:
            pickling.walk(value, self._note)
            return pickling.dumps_job(value)
        except Exception:
            return None

    def _take(self, namespace: Any, name: str) -> None:
        value = vars(namespace).get(name)
        is_class = isinstance(namespace, type)
        module = namespace.__module__ if is_class else namespace.__name__
        is_scripts = isinstance(value, FunctionType) and value.__globals__.get("__name__") == "__main__"
        if name.startswith("__") or (is_class and hasattr(value, "__get__") and not is_scripts):
            return
        if not (is_users_module(module) or is_scripts or type(value) in _PLAIN):
            if isinstance(value, ModuleType):
                self._note(value)
            return
        path = (*namespace.__qualname__.split("."), name) if is_class else (name,)
        self.variables.append(_Variable(module, path, self._pickle(value), type(value).__name__, _file_of(module)))

    def _note(self, obj: Any) -> None:
        kind = type(obj)
        if kind.__name__ in ("Random", "RandomState"):
            self._generators.add(id(obj))
        if id(obj) in self._noted or not issubclass(kind, ModuleType | FunctionType | type | CachedFunction):
            return
        self._noted[id(obj)] = obj
        if issubclass(kind, ModuleType):
            if obj.__name__ != "__main__" and obj.__name__.partition(".")[0] not in _OF_THE_PROCESS:
                self._namespaces.append(obj)
        elif kind is FunctionType:
            self._note_function(obj)
        elif kind is CachedFunction:
            self._note(obj.__wrapped__)
        elif is_users_module(obj.__module__):
            if obj.__module__ != "__main__" and "<" not in obj.__qualname__ and not issubclass(obj, Enum):
                self._namespaces.append(obj)
            for member in (*obj.__bases__, *vars(obj).values()):
                self._note(member)
                for part in ("__func__", "fget", "func"):  # Methods and properties keep their functions here.
                    self._note(getattr(member, part, None) if hasattr(type(member), "__get__") else None)

    def _note_function(self, function: FunctionType) -> None:
        self._note(vars(function).get("__wrapped__"))
        module = function.__globals__.get("__name__", "")
        if not is_users_module(module):
            return
        if function.__globals__ is getattr(sys.modules.get(module), "__dict__", None):
            self._note(sys.modules[module])
        held = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        for value in [*held, *(value for _, value in closure_of(function))]:
            self._note(value)
            if value is not None:  # The value may be a global under another name.
                self._names.update(name for name, other in function.__globals__.copy().items() if other is value)
        for code in nested_code(function.__code__):
            self.codes.add(code)
            self._names.update(code.co_names, (text for text in code.co_consts if isinstance(text, str)))
            for instruction in dis.get_instructions(code):
                if instruction.opname == "IMPORT_NAME":
                    self._note_import(instruction.argval, function.__globals__.get("__package__"))
                elif instruction.opname == "STORE_GLOBAL":
                    self._assigned.add((module, instruction.argval))
                elif instruction.opname == "LOAD_GLOBAL" and instruction.argval == "hash":
                    self.calls_hash |= function.__name__ != "__hash__"

    def _note_import(self, name: str, package: str | None) -> None:
        self._imports.add(name.partition(".")[0])
        for candidate in (name, f"{package}.{name}".rstrip(".")):  # The import may be a relative one.
            if is_users_module(candidate):
                self._note(sys.modules[candidate])
