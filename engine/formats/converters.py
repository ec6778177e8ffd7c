"""Users' functions that convert a table's column or a JSON field."""

from collections.abc import Callable
from typing import Any

_MISTAKES = (NameError, ImportError, SyntaxError, OSError, NotImplementedError, AttributeError, TypeError)


def parser_of(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return the function that reads a field. The classes `date`, `time` and `datetime` stand for their ISO readers."""
    return getattr(convert, "fromisoformat", convert) if isinstance(convert, type) else convert


def is_mistake(error: Exception) -> bool:
    """Whether a converter's exception shows a fault in the converter, which no option for bad rows may hide."""
    # `re.match(...).group()` and `int(table.get(text))` refuse a value by way of None.
    return isinstance(error, _MISTAKES) and not isinstance(error, ValueError) and "'NoneType'" not in str(error)
