"""How far each phase has come, for every kind of display, and the plainest of those."""

import time
from typing import NamedTuple

from engine.monitor.amounts import counted, duration, size
from engine.printable import printable
from engine.process.printing import show
from engine.runtime.state import JobState, Kind, StageState

_FIRST_PAUSE, _MAX_PAUSE = 1.0, 60.0


class Bar(NamedTuple):
    phase: Kind
    share: float | None
    """The share is None while a stream of unknown length is read."""
    amount: str = ""
    rate: str = ""
    time: str = ""


def heading(state: JobState) -> str:
    stages = len(state.stages)
    return printable(state.stages[state.current].name[:200]) + (
        f" (stage {state.current + 1} of {stages})" if stages > 1 else ""
    )


def bars(state: JobState) -> list[Bar]:
    """Return a bar for each phase of the stage that is running."""
    stage = state.stages[state.current]
    return [_bar(stage, phase) for phase in stage.phases()]


def _bar(stage: StageState, phase: Kind) -> Bar:
    attempts = [attempt for attempt in list(stage.attempts) if attempt.kind == phase]
    if not attempts:
        return Bar(phase, stage.share(phase))
    share, total, done = stage.share(phase), stage.totals.get(phase, 0), stage.done(phase)
    now = time.time()
    end = max(attempt.ended or now for attempt in attempts) if share == 1 else now
    seconds = max(end - min(attempt.started for attempt in attempts), 1e-3)
    in_splits = any(attempt.report.in_splits for attempt in attempts)
    rate = f"{size(done / seconds)}/s" if done and not in_splits else ""
    if share == 1:
        return Bar(
            phase, 1, counted(total, "split") if in_splits else size(total or done), rate, f"took {duration(seconds)}"
        )
    if not total:
        return Bar(phase, None, size(done), rate)
    left = f"{duration(seconds * (1 - share) / share, rough=True)} left" if share else ""
    if share >= 0.999:  # All is read, and what remains, such as the last sort, has no measure.
        left = "finishing"
    amount = (
        f"{int(done):,} of {counted(total, 'split')}" if in_splits else f"{size(min(done, total))} of {size(total)}"
    )
    return Bar(phase, share, amount, rate, left)


def percent(share: float | None) -> str:
    return "" if share is None else f"{int(100 * share)}%"


class PlainLines:
    """Prints lines such as `map 40% reduce 0%` for a log file, ever less often."""

    def __init__(self, state: JobState) -> None:
        self._state = state
        self._last = ""
        self._due, self._pause = 0.0, _FIRST_PAUSE

    def tick(self) -> None:
        if time.monotonic() >= self._due and self._print():
            self._due = time.monotonic() + self._pause
            self._pause = min(1.5 * self._pause, _MAX_PAUSE)

    def close(self, error: BaseException | None) -> None:
        if error is None:
            self._print()

    def _print(self) -> bool:
        state = self._state
        line = " ".join(f"{bar.phase} {percent(bar.share) or bar.amount}" for bar in bars(state))
        if len(state.stages) > 1:
            line = f"stage {state.current + 1} of {len(state.stages)}: {line}"
        if line == self._last:
            return False
        self._last = line
        show(line + "\n")
        return True
