"""Tells when an attempt has gone without progress for longer than `task_timeout`."""

from engine.process.clock import AwakeClock


class Watchdog:
    """Watches one attempt. It has to be asked every `interval` seconds or so."""

    def __init__(self, timeout: float | None, interval: float) -> None:
        self._timeout, self._clock = timeout, AwakeClock(interval)
        self._heartbeat: object = None
        self._last_progress = 0.0

    def has_expired(self, heartbeat: object) -> bool:
        """`heartbeat` is anything that changes while the attempt makes progress."""
        now = self._clock.now()
        if heartbeat != self._heartbeat:
            self._heartbeat, self._last_progress = heartbeat, now
        return self._timeout is not None and now - self._last_progress > self._timeout

    @property
    def complaint(self) -> str:
        return f"made no progress for {self._timeout:g} seconds (task_timeout)"
