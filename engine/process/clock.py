"""The clock for time limits."""

from time import monotonic


class AwakeClock:
    """Counts seconds, but not those for which this process was suspended, as by Ctrl-Z.

    It has to be read every `interval` seconds or so. A much longer gap is taken for a suspension.
    """

    def __init__(self, interval: float) -> None:
        self._longest_gap = 3 * interval
        self._last_read = monotonic()
        self._seconds = 0.0

    def now(self) -> float:
        before, self._last_read = self._last_read, monotonic()
        self._seconds += min(self._last_read - before, self._longest_gap)
        return self._seconds
