"""The terms in which the plan says when to compile. A small job imports nothing else of the compiler."""

from enum import Enum
from typing import NamedTuple

# Compiling takes about 0.15 s of CPU time, which is lost if every record then goes back to the interpreter.
MIN_INPUT_BYTES = 64 << 20
MIN_INTERPRETED_SECONDS = 2.0


class When(Enum):
    """When a stage's Python mappers are compiled."""

    NEVER = "never"
    ONCE_SLOW = "once a worker has spent two seconds on them"
    AT_START = "at the start, and used while that is faster"
    ALWAYS = "always"


class JitPlan(NamedTuple):
    when: When = When.NEVER
    sources: dict[str, str] = {}  # noqa: RUF012
    """The text of the mappers' files and of a notebook's cells, which a worker may have no other way to read."""
    memory: int = 0
    """For each worker's compiled code to work in."""
