"""Tells a request for the rest of a key's values from a second pass over them.

Both call `iter(values)` after the last value has been read. The first is right code that met a short key, and the
second would silently see nothing. Only the places in the code that asked can tell them apart.
"""

import dis
import os
from functools import lru_cache
from itertools import dropwhile
from types import CodeType

from engine.errors import is_standard_library

Calls = list[tuple[CodeType, int]]
"""The calls under way inside a reducer, innermost first. Each has its code and the index of its instruction."""

_NAMING = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FAST", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")


def asks_for_the_rest(earlier: Calls, now: Calls) -> bool:
    """Return whether `now` goes on with the reading that `earlier` began."""
    if not earlier or not now:  # Compiled code has no frames to tell by.
        return False
    if _are_same_calls(earlier, now) or _called_name(*earlier[0]) == "islice":
        return True
    # A function of the standard library knows that it has an iterator. `heapq.nlargest` reads one in two loops.
    code = now[0][0]
    return code is earlier[0][0] and _are_same_calls(earlier[1:], now[1:]) and is_standard_library(code.co_filename)


def is_same_numpy_call(earlier: Calls, now: Calls) -> bool:
    """Return whether both come from one call of NumPy. A function such as `numpy.ptp` converts its argument twice."""

    def outside_numpy(calls: Calls) -> Calls:
        return list(dropwhile(lambda call: f"{os.sep}numpy{os.sep}" in call[0].co_filename, calls))

    return _are_same_calls(outside_numpy(earlier), outside_numpy(now))


def _are_same_calls(earlier: Calls, now: Calls) -> bool:
    return len(earlier) == len(now) and all(
        code is other_code
        and (unit == other_unit or _source_position(code, unit) == _source_position(code, other_unit))
        for (code, unit), (other_code, other_unit) in zip(earlier, now, strict=True)
    )


def _instructions_up_to(code: CodeType, unit: int) -> list[dis.Instruction]:
    return [instruction for instruction in dis.get_instructions(code) if instruction.offset <= 2 * unit]


@lru_cache(maxsize=256)
def _source_position(code: CodeType, unit: int) -> object:
    """Return where the running instruction and the one before it are in the source, or else its offset.

    An offset alone would not do. The condition of a `while` is compiled twice, and in Python 3.11 a call that runs
    often moves from its CALL to its PRECALL.
    """
    instructions = _instructions_up_to(code, unit)
    if len(instructions) > 1 and instructions[-2].opname == "PRECALL":
        instructions.pop()
    return [one.positions for one in instructions[-2:]] if _start(instructions[-1]) else instructions[-1].offset


@lru_cache(maxsize=256)
def _called_name(code: CodeType, unit: int) -> str | None:
    """Return the last name before the parentheses, if the instruction is a call."""
    *before, running = _instructions_up_to(code, unit)
    if "CALL" not in running.opname or (start := _start(running)) is None:
        return None
    names = (one.argval for one in reversed(before) if one.opname.startswith(_NAMING) and _start(one) == start)
    return next(names, None)


def _start(instruction: dis.Instruction) -> tuple[int | None, int] | None:
    """Return the line and the column where its source starts, if they are kept."""
    source = instruction.positions
    return None if source is None or source.col_offset is None else (source.lineno, source.col_offset)
