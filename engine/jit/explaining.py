"""Says whether a job's functions would be compiled, without running any of their code."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from engine.context import Context
from engine.errors import describe
from engine.jit.emitting.types import ANY, type_of_sample
from engine.jit.frontend.source import Sources
from engine.jit.frontend.translation import translate
from engine.jit.policy import Role
from engine.jit.program import Mapping


class Explanation(NamedTuple):
    compiles: bool
    reasons: list[str]
    """Each construct that is left to the interpreter, with its file and line. If the mappers compile, only the records
    that reach one are left to it."""


def explain_mappers(
    calls: Sequence[tuple[Callable[..., Any], Context | None]],
    record: tuple[Any, Any] | None = None,
    role: Role = Role.MAPPER,
) -> Explanation:
    """`calls` has each Python mapper of a chain with its third argument, if it takes one. Any `Context()` will do.
    For another `role` it has that one function.

    `record` is a key and a value like those that the format gives, such as `(0, "")` for lines, if that is known.
    """
    types = (ANY, ANY) if record is None else (type_of_sample(record[0]), type_of_sample(record[1]))
    try:
        program = translate([Mapping(*call) for call in calls], types, Sources({}), is_set_up=False, role=role)
    except Exception as error:
        return Explanation(False, [f"a fault in the compiler ({describe(error)})"])
    reasons = [str(site) for site in program.sites if site.is_certain]
    return Explanation(program.code is not None, reasons if reasons or program.code else [program.refusal])
