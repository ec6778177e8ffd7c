"""Chooses between compiled code and the interpreter, where compiled code may be the slower of the two.

That can happen when it gives many records up, or mostly calls Python. The answer is the same either way, so each is
timed on some records. The winner then goes on, for twice as long after each race.
"""

import time

from engine.jit.runtime.machine import Machine

_FIRST_TRUCE_LAPS = 64
_SUSPECT_RETURNS = 1 / 8
_SUSPECT_PYTHON_CALLS = 1 / 2


class Race:
    """A lap is the few thousand records between two reviews of the machine."""

    def __init__(self, is_forced: bool) -> None:
        self._is_forced = is_forced
        self.is_interpreting = False
        self._compiled_cost: float | None = None
        self._laps_left = 0
        self._truce_laps = _FIRST_TRUCE_LAPS
        self._started = 0.0
        self._counts = (0, 0, 0)

    def start_lap(self, machine: Machine) -> None:
        self._started, self._counts = (
            time.thread_time(),
            (machine.records, machine.compiled_records, machine.python_calls),
        )

    def leave_out(self, seconds: float) -> None:
        self._started += seconds

    def end_lap(self, machine: Machine) -> None:
        now = machine.records, machine.compiled_records, machine.python_calls
        records, compiled, python_calls = (after - before for before, after in zip(self._counts, now, strict=True))
        if self._is_forced or not records:
            return
        cost = (time.thread_time() - self._started) / records
        if self._compiled_cost is not None:
            self.is_interpreting, self._compiled_cost = cost < self._compiled_cost, None
            self._laps_left, self._truce_laps = self._truce_laps, 2 * self._truce_laps
        elif self._laps_left:
            self._laps_left -= 1
            self.is_interpreting &= self._laps_left > 0
        elif records - compiled > _SUSPECT_RETURNS * records or python_calls > _SUSPECT_PYTHON_CALLS * records:
            self.is_interpreting, self._compiled_cost = True, cost
