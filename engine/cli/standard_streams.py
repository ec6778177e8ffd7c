"""The command's standard streams, which may be closed or full."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from engine.errors import OutputError, trying_to


def fill_closed_streams() -> None:
    """Open the null device in place of each closed standard stream, or the next file would be taken for one.

    Reading the input or writing the output still fails. Messages are dropped.
    """
    for descriptor, mode in enumerate([os.O_WRONLY, os.O_RDONLY, os.O_WRONLY]):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, mode), True)
    if sys.stderr is None:  # With None there, print() would fall back to standard output.
        sys.stderr = open(2, "w", closefd=False)  # noqa: SIM115


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    with trying_to(OutputError, "write the output"), io.BufferedWriter(io.FileIO(1, "w", closefd=False)) as out:
        yield out
