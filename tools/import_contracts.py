"""Import Linter's contracts, extended to Cython. By itself it reads only `.py` files and knows no compiled modules."""

import re
from collections.abc import Iterator
from pathlib import Path

from grimp import ImportGraph
from importlinter import Contract, ContractCheck
from importlinter.contracts.acyclic_siblings import AcyclicSiblingsContract
from importlinter.contracts.forbidden import ForbiddenContract
from importlinter.contracts.layers import LayersContract

_IMPORT = re.compile(r"^ *(?:from (\S+) )?c?import (\([^)]*\)|[^#\n]*)", re.MULTILINE)


class _WithCython(Contract):
    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        sources = [path for path in Path("engine").rglob("*") if path.suffix in (".py", ".pyx", ".pxd")]
        compiled = {_module_of(path) for path in sources if path.suffix != ".py" and path.parent.name != "include"}
        for module in compiled:
            graph.add_module(module)
        modules = set(graph.modules)
        for path in sources:
            importer = _module_of(path)
            for name, line in _imported_names(path):
                imported = name if name in modules else name.rpartition(".")[0]
                if imported in modules and imported != importer and compiled & {importer, imported}:
                    graph.add_import(importer=importer, imported=imported, line_number=line, line_contents=name)
        return super().check(graph, verbose)


class Layers(_WithCython, LayersContract):
    pass


class Forbidden(_WithCython, ForbiddenContract):
    pass


class Acyclic(_WithCython, AcyclicSiblingsContract):
    pass


def _module_of(path: Path) -> str:
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def _imported_names(path: Path) -> Iterator[tuple[str, int]]:
    """The full name of each thing that the file imports, with the number of its line."""
    text = path.read_text(encoding="utf-8")
    for match in _IMPORT.finditer(text):
        source, names = match.groups("")
        if dots := len(source) - len(source.lstrip(".")):
            source = ".".join([*path.parts[:-dots], source[dots:]]).rstrip(".")
        for name in re.findall(r"([\w.]+)(?: as \w+)?", names):
            yield f"{source}.{name}".lstrip("."), text.count("\n", 0, match.start()) + 1
