import os
import signal

import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Every test's jobs use this folder for scratch, and keep no history."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("MRENGINE_HISTORY", "off")
    return folder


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
