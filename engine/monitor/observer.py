"""Watches one run from a thread of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.runtime.driver import JobRun


@contextmanager
def observing(run: JobRun) -> Iterator[None]:
    yield
