"""What the tests of the monitor share."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.support import mrengine

HOSTILE = "<script>alert(1)</script>\x1b]0;title\x07\x9b2J\u202e[bold]"
HOSTILE_SHOWN = r"<script>alert(1)</script>\x1b]0;title\x07\x9b2J\u202e[bold]"


@pytest.fixture
def history(tmp_path, monkeypatch):
    """Turns the history on, in a folder of the test's own."""
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    return tmp_path / "history"


def records(history):
    """The oldest first."""
    return [json.loads(path.read_bytes()) for path in sorted(history.glob("*/job.json"))]


def attempts(record):
    return [attempt for stage in record["stages"] for attempt in stage["attempts"]]


def jobs(*arguments):
    done = mrengine("jobs", *arguments, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def eventually(probe):
    """The first true answer."""
    deadline = time.monotonic() + 60
    while not (answer := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return answer


def held_at(gate):
    """A mapper that stays on the line `wait` until the file `gate` exists."""

    def held(offset, line, context):
        context.increment("Lines", "seen")
        if line == "wait":
            context.set_status("at the gate")
            while not gate.exists():
                time.sleep(0.01)
        yield line, 1

    return held


@contextmanager
def started(*arguments, **options):
    """A Python process that does not outlive the block."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def served():
    """The address of a new `mrengine ui`."""
    with started("-m", "engine", "ui", "--port", "0", stdout=subprocess.PIPE, text=True) as server:
        yield next(word for word in server.stdout.readline().split() if word.startswith("http://127.0.0.1:"))
