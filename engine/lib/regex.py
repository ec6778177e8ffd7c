"""The mapper of a regular expression's matches."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import JobError
from engine.lib._matches import RegexMapper, ReMapper, Sieve
from engine.mapper import SinkMapper
from engine.patterns import syntax
from engine.patterns._matcher import matcher_of
from engine.traits import RunsAs, Traits


class Regex(SinkMapper[object, str | bytes, Any, int]):
    """A mapper that gives (match[group], 1) for each match of `re.finditer` in a value.

    pattern: a regular expression, as text, as bytes or compiled.
    group: a group's number or name. A match in which it took no part gives nothing. Default: 0, the whole match.
    flags: as for `re.compile`, such as `re.IGNORECASE`. Default: none.
    """

    def __init__(self, pattern: str | bytes | re.Pattern[Any], group: int | str = 0, flags: int = 0) -> None:
        try:
            self.pattern: re.Pattern[Any] = re.compile(pattern, flags)
        except (re.error, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise JobError(f"the pattern {pattern!r} is not a regular expression: {error}") from None
        if not isinstance(group, int | str) or group not in [*self.pattern.groupindex, *range(self.pattern.groups + 1)]:
            raise JobError(f"the pattern {self.pattern.pattern!r} has no group {group!r}")
        self.group = group
        self._needed = _needed_bytes(self.pattern)
        if matcher_of(self.pattern) is None:
            self.__mrengine_traits__ = Traits(RunsAs.PYTHON, "only Python's re can match its pattern", per_split=True)

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        sieve = Sieve(matcher_of(re.compile(re.escape(self._needed))) if self._needed else None)
        group = self.pattern.groupindex[self.group] if isinstance(self.group, str) else self.group
        if (matcher := matcher_of(self.pattern)) is None:
            return ReMapper(context.meter, out, self.pattern, group, sieve)
        return RegexMapper(context.meter, out, self.pattern, group, matcher, sieve)


def _needed_bytes(pattern: re.Pattern[Any]) -> bytes:
    """The longest literal that every match holds. Looking for it is many times quicker than running the pattern."""
    if pattern.flags & re.IGNORECASE:
        return b""
    parsed = syntax.parse(pattern)
    runs = [list(run) for is_gap, run in groupby(_literals(parsed), key=lambda code: code < 0) if not is_gap]
    codes = max(runs, key=len, default=[])
    if isinstance(pattern.pattern, bytes):
        return bytes(codes)
    return "".join(map(chr, codes)).encode(errors="surrogatepass")


def _literals(parsed: Any) -> Iterator[int]:
    """The characters that a match must have, in order, with -1 wherever anything else may come."""
    for operation, argument in parsed:
        if operation.name == "LITERAL":
            yield argument
        elif operation.name == "SUBPATTERN" and not argument[1] & re.IGNORECASE:
            yield from _literals(argument[3])
        elif operation.name in ("MAX_REPEAT", "MIN_REPEAT") and argument[0] > 0:
            yield from (-1, *_literals(argument[2]), -1)
        else:
            yield -1
