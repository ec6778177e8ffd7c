"""All that the engine takes from the private parts of `re`."""

import re
import warnings
from contextlib import nullcontext
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, TypeAlias

Node: TypeAlias = tuple[Any, Any]
"""An operation, which has a `name`, and its argument."""

UNBOUNDED: int = _parser.MAXREPEAT
_ODD_SET = re.compile(r"\[\[|--|&&|~~|\|\|")


def parse(pattern: re.Pattern[Any]) -> Any:
    """A sequence of nodes, whose `getwidth()` gives the least and the most characters that it can match."""
    # Any warning was given when the pattern was compiled. Threads share the filters, so others leave them alone.
    may_warn = _ODD_SET.search(ascii(pattern.pattern))
    with warnings.catch_warnings(action="ignore") if may_warn else nullcontext():
        return _parser.parse(pattern.pattern, pattern.flags & ~re.DEBUG)


def compile_node(node: Node, flags: int) -> re.Pattern[Any]:
    """A pattern of that node alone. It takes both str and bytes."""
    state = _parser.State()
    state.flags = flags
    compiled: re.Pattern[Any] = _compiler.compile(_parser.SubPattern(state, [node]), flags)
    return compiled


def parse_template(pattern: re.Pattern[Any], template: str | bytes) -> tuple[str | bytes | int, ...]:
    """The texts and the numbers of the groups that `pattern.sub` puts together for each match."""
    parsed = _parser.parse_template(template, pattern)
    if isinstance(parsed, tuple):  # Python 3.11 leaves gaps among the texts, and lists the groups that fill them.
        groups, texts = dict(parsed[0]), parsed[1]
        parsed = [groups.get(index, text) for index, text in enumerate(texts)]
    return tuple(piece for piece in parsed if isinstance(piece, int) or piece)
