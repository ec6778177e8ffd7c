"""A job's output stream that may end up on the terminal where its bars are."""

import os
import stat
from collections.abc import Callable
from typing import Any


def may_reach_terminal(output: Any) -> bool:
    """Whether the output is a terminal, or a pipe that may lead to one through `head` or `less`."""
    try:
        return os.isatty(output.fileno()) or stat.S_ISFIFO(os.fstat(output.fileno()).st_mode)
    except (AttributeError, OSError, ValueError):
        return False


class SharedOutput:
    """Lets the bars leave before the first byte is written."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.has_begun = False
        self.before_first_write: Callable[[], None] = lambda: None

    def write(self, data: Any) -> Any:
        if not self.has_begun:
            self.has_begun = True
            self.before_first_write()
        return self._stream.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
