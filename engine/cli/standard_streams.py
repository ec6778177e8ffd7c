"""The command's standard streams, which may be closed or full."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from engine.errors import OutputError, explain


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
    try:
        with io.BufferedWriter(io.FileIO(1, "w", closefd=False)) as out:
            yield out
    except OSError as error:
        raise explain(OutputError, "write the output", error) from error
