"""Progress bars in a Jupyter notebook, as plain HTML that needs no widgets."""

from html import escape
from importlib import import_module

from engine.monitor.progress import bars, heading, percent
from engine.runtime.state import JobState


class NotebookBars:
    def __init__(self, state: JobState) -> None:
        self._state = state
        self._handle = import_module("IPython.display").display(self._bundle(""), raw=True, display_id=True)

    def tick(self) -> None:
        self._handle.update(self._bundle(""), raw=True)

    def close(self, error: BaseException | None) -> None:
        self._handle.update(self._bundle("" if error is None else ": stopped"), raw=True)

    def _bundle(self, ending: str) -> dict[str, str]:
        title = heading(self._state) + ending
        lines, rows = [title], []
        for bar in bars(self._state):
            cells = [percent(bar.share), bar.amount, bar.rate, bar.time]
            value = "" if bar.share is None else f' value="{bar.share:.3f}"'
            drawn = f'<progress{value} style="width: 20em"></progress>'
            lines.append(" ".join(filter(None, [bar.phase, *cells])))
            rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in [bar.phase, drawn, *cells]) + "</tr>")
        return {"text/plain": "\n".join(lines), "text/html": f"<b>{escape(title)}</b><table>{''.join(rows)}</table>"}
