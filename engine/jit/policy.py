"""The terms in which the plan says when to compile. A small job imports nothing else of the compiler."""

from enum import Enum
from typing import NamedTuple

# Compiling takes about 0.15 s of CPU time, which is lost if every record then goes back to the interpreter.
MIN_INPUT_BYTES = 64 << 20
MIN_INTERPRETED_SECONDS = 2.0
GAIN_OF_A_LOADED_COMPILER = 16  # So many times less input pays in a stage after one that was compiled.
MIN_STUDIED_BYTES = 2 << 20  # Looking for a fold and a parallel reduce takes about 0.01 s.
MIN_KEY_FUNCTION_CALLS = 200_000
# How much a worker has to reduce, in a stage that has LLVM at hand and in one that has not.
_MIN_REDUCED_BYTES, _MIN_REDUCED_BYTES_COLD = 1 << 20, 32 << 20


class Role(Enum):
    """What a function is to its job, which says what it is given and what becomes of its result."""

    MAPPER = "mapper"
    REDUCER = "reducer"
    COMBINER = "combiner"
    PARTITIONER = "partitioner"
    SORT_KEY = "sort_key"
    SORT_VALUES = "sort_values function"


class When(Enum):
    """When a stage's Python functions are compiled."""

    NEVER = "never"
    ONCE_SLOW = "once a worker has spent two seconds on them"
    AT_START = "at the start, and used while that is faster"
    ALWAYS = "always"

    @property
    def is_from_start(self) -> bool:
        return self in (When.AT_START, When.ALWAYS)


class JitPlan(NamedTuple):
    when: When = When.NEVER
    sources: dict[str, str] = {}  # noqa: RUF012
    """The text of the functions' files and of a notebook's cells, which a worker may have no other way to read."""
    memory: int = 0
    """For each worker's compiled code to work in."""
    folds: bool = False
    """Whether the shuffle folds the values of a Python reducer, which cannot tell."""
    refills: bool = False
    """Whether that reducer counts them, so that it has to get as many as there were."""
    is_independent: bool = False
    """Whether the reducer is known to keep nothing between keys."""
    faults: int = 0
    """How often the search for these facts ended in a fault of the compiler's."""

    def pays_for_reducing(self, size: int) -> bool:
        """Whether to compile a reducer or a combiner that a worker has to give so many bytes."""
        if self.when is When.AT_START:
            return self.refills or size >= _MIN_REDUCED_BYTES
        return self.when is When.ALWAYS or (self.when is When.ONCE_SLOW and size >= _MIN_REDUCED_BYTES_COLD)
