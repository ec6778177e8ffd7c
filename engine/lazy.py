"""Public names that are imported when they are first used, to keep start-up short."""

import gc
from collections.abc import Callable
from importlib import import_module


def exports(package: str, modules: dict[str, str]) -> tuple[Callable[[str], object], list[str]]:
    """A package's `__getattr__` and `__all__`. `modules` has the names that each of its modules gives."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        collects = gc.isenabled()
        gc.disable()  # imports make no garbage, and looking for it takes a tenth of their time
        try:
            return getattr(import_module(f"{package}.{homes[name]}"), name)
        finally:
            if collects:
                gc.enable()

    return get, sorted(homes)
