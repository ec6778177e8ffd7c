"""Foreign steps: mappers and reducers that users compile against `include/mrengine.h`. `jit` compiles Python."""

from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from engine._core.calls.foreign import VERSION, Caller, ForeignMapper, ForeignReducer
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.mapper import SinkMapper
from engine.reducer import SinkReducer
from engine.traits import Traits

__version__ = VERSION  # `include/mrengine.h` states the version, for compiled steps and the package alike.


def get_include() -> str:
    """The folder of `mrengine.h` and `mrengine.pxd`, for the C compiler's and Cython's include paths."""
    return str(Path(__file__).with_name("include"))


class _Compiled:
    """Functions of an extension module. A pickle names the module, since addresses differ between processes."""

    def __init__(self, module: str, each: int, finish: int, state_size: int) -> None:
        self.__name__ = module
        self._place = module, len(_defined[module])
        self._functions = each, finish, state_size
        self._parameter: object = None
        has_state = bool(finish or state_size)
        self.__mrengine_traits__ = Traits(why="compiled against mrengine.h", per_split=has_state, combines=False)
        _defined[module].append(self)

    def with_parameter(self, parameter: object) -> Self:
        """A copy whose functions find this number, text, bytes or tuple in `task->parameter`."""
        step = object.__new__(type(self))
        vars(step).update(vars(self), _parameter=parameter)
        return step

    def _caller(self, out: Sink, context: Context) -> Caller:
        return Caller(out, *self._functions, self._parameter, context.increment)

    def __reduce__(self) -> tuple[Any, ...]:
        return _found, (*self._place, self._parameter)


class CompiledMapper(_Compiled, SinkMapper[Any, Any, Any, Any]):
    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        return ForeignMapper(context.meter, self._caller(out, context))


class CompiledReducer(_Compiled, SinkReducer[Any, Any, Any, Any]):
    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        return ForeignReducer(context.meter, self._caller(out, context))


_defined: defaultdict[str, list[_Compiled]] = defaultdict(list)


def _found(module: str, index: int, parameter: object) -> _Compiled:
    import_module(module)
    return _defined[module][index].with_parameter(parameter)


def define(version: str, module: str, *description: Any) -> _Compiled:
    """What the header calls. The first two arguments are the same in every release."""
    if version != VERSION:
        raise ImportError(
            f"{module} was compiled for mapreduce-engine {version}, but this is {VERSION}; "
            "rebuild it against the headers in engine.get_include()",
            name=module,
        )
    role, *functions = description
    return (CompiledMapper if role == "mapper" else CompiledReducer)(module, *functions)
