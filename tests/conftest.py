import os
import signal
from types import SimpleNamespace

import pytest

from engine import Result
from engine.monitor.compiled_share import most_returned


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Every test's jobs use this folder for scratch, and keep no history."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("MRENGINE_HISTORY", "off")
    return folder


@pytest.fixture(autouse=True)
def no_compiler_faults(monkeypatch):
    """Users get the interpreter when the compiler fails. A test fails, unless it sets `expected`."""
    faults = SimpleNamespace(reasons=[], expected=False)
    start = Result.__init__

    def note_faults(result, *arguments):
        start(result, *arguments)
        if result.counters["task"]["JIT_FAULTS"]:
            faults.reasons += map(most_returned, result.stages)

    monkeypatch.setattr(Result, "__init__", note_faults)
    yield faults
    assert bool(faults.reasons) == faults.expected, faults.reasons


@pytest.fixture
def write(tmp_path):
    """Makes a file of text or bytes, with no translation of line ends."""

    def write(content, name="in.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def nothing_left(tmp_path, scratch):
    """Checks that there is no `out`, no staging folder and no scratch."""

    def check():
        assert [name for name in os.listdir(tmp_path) if name == "out" or name.startswith(".mrengine")] == []
        assert os.listdir(scratch) == []

    return check


def pytest_configure(config):
    # A background shell and nohup pass these on as ignored, and the tests' children would ignore them too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
