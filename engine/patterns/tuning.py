"""Spares the matcher the ways that cannot lead to a match, by working out which characters may come next."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from engine.patterns.program import (
    ALL_BYTES,
    ASCII,
    BEYOND_ASCII,
    MAX_PREFIX,
    RUNS,
    UNBOUNDED,
    CharacterSet,
    Code,
    Program,
)

_Place: TypeAlias = tuple[int, int]
"""A step, and how many characters it has taken."""

_ENDS = {Code.TEXT_END, Code.LAST_LINE_END, Code.LINE_END}
_OPAQUE = {Code.SAME, Code.CUT}
"""Steps that hide what comes next. Past a cut, a failure no longer comes back to try another way."""
_TESTS = {Code.TEXT_START, Code.LINE_START, Code.BOUNDARY, Code.MARK, Code.IF_GROUP}
_JUMPS = {Code.JUMP, Code.START_LOOP, Code.MARK}
_FORKS = {Code.PREFER_NEXT, Code.PREFER_OTHER, Code.GREEDY_LOOP, Code.LAZY_LOOP, Code.IF_GROUP}


class _Outlook(NamedTuple):
    starts: int
    """The bytes that the next character may start with."""
    after: set[_Place]
    """The places after that character."""
    passed: set[Code]
    """The kinds of steps that may be reached before it."""


def tune(program: Program) -> None:
    for index, step in enumerate(program.steps):
        if step.code in (Code.GREEDY, Code.LAZY):
            _tune_run(program, index)
    places = {(0, 0)}
    while len(program.prefix) < MAX_PREFIX:
        starts, places, passed = _look_ahead(program, places)
        if passed & {Code.MATCH, *_OPAQUE, *_ENDS}:
            break
        program.prefix.append(program.number_of(CharacterSet(starts)))
    first = next(step for step in program.steps if step.code is not Code.SAVE)
    program.is_anchored = first.code is Code.TEXT_START
    if first.code in RUNS and first.most == UNBOUNDED and all(step.code is not Code.SAME for step in program.steps):
        program.leading_run = first.set


def _tune_run(program: Program, index: int) -> None:
    step = program.steps[index]
    members = program.sets[step.set]
    follows, _, passed = _look_ahead(program, [(index + 1, 0)])
    may_end = Code.MATCH in passed
    if passed & _OPAQUE or (may_end and passed & _TESTS):
        follows = ALL_BYTES
    if step.code is Code.GREEDY and not follows & members.starts:
        # What it gave back could only end the match early, and then the whole run would have ended it already.
        step.code = Code.POSSESSIVE
    elif step.code is Code.GREEDY:
        step.other = program.number_of(CharacterSet(ALL_BYTES if may_end else follows))
    else:
        certain = members.starts & ASCII if members.members_on_page else members.starts
        step.other = program.number_of(CharacterSet(0 if may_end else certain & ~follows))


def _look_ahead(program: Program, places: Iterable[_Place]) -> _Outlook:
    starts, after, passed = 0, set(), set()
    waiting, seen = list(places), set()
    while waiting:
        index, taken = place = waiting.pop()
        if place in seen:
            continue
        seen.add(place)
        step = program.steps[index]
        passed.add(step.code)
        if step.code is Code.TEXT:
            starts |= BEYOND_ASCII if program.is_utf8 and step.text[taken] > 127 else 1 << step.text[taken]
            after.add((index, taken + 1) if taken + 1 < step.least else (index + 1, 0))
        elif step.code is Code.ONE:
            starts |= program.sets[step.set].starts
            after.add((index + 1, 0))
        elif step.code in RUNS:
            if taken < step.most:
                starts |= program.sets[step.set].starts
                after.add((index, taken + 1))
            if taken >= step.least:
                waiting.append((index + 1, 0))
        elif step.code in _ENDS:
            starts |= 1 << ord("\n")
        elif step.code not in (Code.MATCH, Code.FAIL, *_OPAQUE):
            if step.code in _JUMPS or step.code in _FORKS:
                waiting.append((step.other, 0))
            if step.code not in _JUMPS:
                waiting.append((index + 1, 0))
    return _Outlook(starts, after, passed)
