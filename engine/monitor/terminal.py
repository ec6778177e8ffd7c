"""Progress bars on the terminal. All the jobs of a program share one board."""

import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from engine.monitor.progress import bars, heading, percent
from engine.monitor.shared_output import SharedOutput
from engine.process.printing import share_terminal, standard_error
from engine.runtime.driver import JobRun

_MAX_WIDTH = 100
_DOWN, _SAVE_CURSOR, _RESTORE_CURSOR, _ERASE_BELOW = "\x1bD", "\x1b7", "\x1b8", "\x1b[J"


def can_draw() -> bool:
    return os.environ.get("TERM") not in ("dumb", "unknown")


class _Board:
    """Draws under the cursor, and puts the cursor back.

    rich's own live display counts on being the only writer. Here a prompt, half a line or another program's output
    is never erased, and a job that is killed leaves no hidden cursor.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._lines: dict[object, list[str]] = {}
        self._is_drawn = False

    def put(self, owner: object, lines: list[str], height: int) -> None:
        with self._lock:
            if not self._lines:
                share_terminal(self._making_room)
            self._lines[owner] = lines
            lines = [line for some in self._lines.values() for line in some][: max(1, height - 2)]
            scroll = f"{_DOWN * len(lines)}\x1b[{len(lines)}A"
            self._write(scroll, "".join(f"\r\n{line}\x1b[K" for line in lines) + _ERASE_BELOW)
            self._is_drawn = True

    def remove(self, owner: object) -> None:
        with self._making_room():
            if self._lines.pop(owner, None) is not None and not self._lines:
                share_terminal(None)

    @contextmanager
    def _making_room(self) -> Iterator[None]:
        with self._lock:
            if self._is_drawn:
                self._is_drawn = False
                self._write("", f"\r\x1b[B{_ERASE_BELOW}")
            yield

    def _write(self, first: str, under_cursor: str) -> None:
        with suppress(OSError, ValueError):
            stream = standard_error()
            stream.write(f"{first}{_SAVE_CURSOR}{under_cursor}{_RESTORE_CURSOR}")
            stream.flush()


_BOARD = _Board()


class TerminalBars:
    def __init__(self, run: JobRun, output: SharedOutput | None) -> None:
        self._run, self._output = run, output
        self._lock = threading.Lock()
        self._encoding = getattr(standard_error(), "encoding", None) or "ascii"
        self._console = Console(file=io.TextIOWrapper(io.BytesIO(), self._encoding), force_terminal=True)
        if output is not None:
            output.before_first_write = lambda: self.close(None)

    def tick(self) -> None:
        with self._lock:
            if self._is_in_the_way():
                _BOARD.remove(self)
            else:
                columns, rows = os.get_terminal_size(standard_error().fileno())
                _BOARD.put(self, self._render(min((columns or 80) - 1, _MAX_WIDTH)), rows or 24)

    def close(self, error: BaseException | None) -> None:
        with self._lock:
            _BOARD.remove(self)

    def _is_in_the_way(self) -> bool:
        if self._output is not None and self._output.has_begun:
            return True
        if self._run.settings.workers == 0 and "pdb" in sys.modules and not self._run.settings.progress:
            return True
        with suppress(OSError):  # The terminal may not be this process's controlling one.
            return os.tcgetpgrp(standard_error().fileno()) != os.getpgrp()  # The shell runs us in the background.
        return False

    def _render(self, width: int) -> list[str]:
        state = self._run.state
        # The widths are fixed, so that nothing jumps. A narrow terminal loses the rate, and then the amount.
        columns = {"amount": 18, "rate": 9, "time": 16}
        for name, min_width in [("rate", 72), ("amount", 60), ("time", 40)]:
            if width < min_width:
                del columns[name]
        table = Table.grid(padding=(0, 1), expand=True)
        table.add_column(width=6, no_wrap=True)
        table.add_column(ratio=1)
        for column_width in (4, *columns.values()):
            table.add_column(width=column_width, justify="right", no_wrap=True, overflow="crop")
        for bar in bars(state):
            total = None if bar.share is None else 1
            drawn = ProgressBar(total, bar.share or 0, complete_style="cyan", finished_style="green")
            table.add_row(bar.phase, drawn, percent(bar.share), *(getattr(bar, name) for name in columns))
        title = heading(state).encode(self._encoding, "backslashreplace").decode(self._encoding)
        self._console.width = width
        with self._console.capture() as captured:
            self._console.print(Text(title, style="bold"), no_wrap=True, overflow="crop")
            self._console.print(table)
        return captured.get().splitlines()
