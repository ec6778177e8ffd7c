"""Public names that are imported when they are first used, to keep start-up short."""

from collections.abc import Callable
from importlib import import_module


def exports(package: str, modules: dict[str, str]) -> tuple[Callable[[str], object], list[str]]:
    """A package's `__getattr__` and `__all__`. `modules` has the names that each of its modules gives."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return get, sorted(homes)
