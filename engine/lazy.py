"""Public names that are imported when they are first used, to keep start-up short."""

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    """Import with the garbage collector paused, unless another thread could notice."""
    # Imports make no garbage, and looking for it takes a tenth of their time.
    if name in sys.modules or not gc.isenabled() or len(sys._current_frames()) > 1:
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        _age_all_objects()
        gc.enable()


def _age_all_objects() -> None:
    """Move all objects to the oldest generation at once, which spares them a search in each of the younger ones."""
    if not gc.get_freeze_count():  # What the program has frozen has to stay so.
        gc.freeze()
        gc.unfreeze()


def exports(package: str, modules: dict[str, str]) -> tuple[Callable[[str], object], list[str]]:
    """Return a package's `__getattr__` and `__all__`. `modules` has the names that each of its modules gives.

    It also gives the package a `__dir__`, so that `dir`, `help` and completion know the names before they are imported.
    """
    homes = {name: module for module, names in modules.items() for name in names.split()}
    namespace = vars(sys.modules[package])
    namespace["__dir__"] = lambda: list({*homes, *namespace})

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        namespace[name] = found = getattr(import_quickly(f"{package}.{homes[name]}"), name)
        return found

    return get, sorted(name for name in homes if not name.startswith("_"))
