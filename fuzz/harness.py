"""What the harnesses share."""

import os
import sys
import tempfile
from collections.abc import Callable


def run(test_one_input: Callable[[bytes], object]) -> None:
    """Hand the process over to libFuzzer, which takes its options from the command line."""
    import atheris

    os.environ["MRENGINE_HISTORY"] = "off"
    os.environ.setdefault("TMPDIR", tempfile.gettempdir())
    atheris.Setup(sys.argv, test_one_input)
    atheris.Fuzz()
