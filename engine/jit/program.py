"""What the front end takes and gives."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from engine.jit.bindings import Bindings


class Mapping(NamedTuple):
    """One Python function of a job, as the interpreter calls it."""

    function: Callable[..., Any]
    context: object
    """Its third argument, or None if it takes two."""


class Site(NamedTuple):
    """A place where compiled code gives a record up."""

    path: str
    line: int
    reason: str
    is_certain: bool
    """Every record that gets here is given up."""

    def __str__(self) -> str:
        return f"{self.reason} at {self.path}:{self.line}" if self.line else self.reason


class Constant(NamedTuple):
    """An entry of the table that machine code reads: a literal, what a name stands for, or an operation's address."""

    literal: object
    binding: int | None
    stays_object: bool
    operation: str | None = None


class Program(NamedTuple):
    code: str | None
    """LLVM IR, or None if the mapper is left to the interpreter."""
    constants: list[Constant]
    sites: list[Site]
    bindings: "Bindings"
    keeps_state: bool = False
    """A record may change what a later one sees. If not, only the sites that are certain might."""

    @property
    def refusal(self) -> str:
        """Why it has no code."""
        certain = [site for site in self.sites if site.is_certain] or self.sites
        return str(certain[0]) if certain else "a loop that never ends"
