"""Bars, plain lines, the summary and the handle's live view."""

import fcntl
import gzip
import os
import random
import re
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

import pytest

from engine import Job
from engine.lib import Sum
from tests.monitor.support import HOSTILE, HOSTILE_SHOWN, eventually, held_at, started
from tests.support import ListFormat, mrengine

PROGRAM = f"""
import os, time
from engine import Job

def held(offset, line):
    if line == "wait":
        while not os.path.exists("gate"):
            time.sleep(0.01)
        print("printed", {HOSTILE!r})
    yield line, 1

job = Job(held, name="slow " + {HOSTILE!r})
"""


class Terminal:
    def __init__(self, descriptor):
        self._descriptor, self._data = descriptor, b""

    def text(self):
        with suppress(OSError):  # the other side is closed
            while select.select([self._descriptor], [], [], 0)[0] and (data := os.read(self._descriptor, 65536)):
                self._data += data
        return self._data.decode(errors="replace")

    def finish(self, process):
        eventually(lambda: self.text() is not None and process.poll() is not None)
        assert process.returncode == 0, self.text()
        return self.text()


@contextmanager
def on_terminal(folder, *arguments):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    env = {**os.environ, "TERM": "xterm", "PYTHONUTF8": "1"}
    try:
        with started(*arguments, cwd=folder, env=env, stdout=theirs, stderr=theirs) as process:
            yield process, Terminal(ours)
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_terminal_gets_bars_and_no_control_characters_of_the_users(tmp_path, write):
    write("wait\n".join([("a" * 99 + "\n") * 4000] * 2))
    write(PROGRAM + "job.run('in.txt'); job.run('in.txt', 'out')", "program.py")
    with on_terminal(tmp_path, "program.py") as (process, terminal):
        eventually(lambda: re.search(r"map .*\d+%.* of 781 KB .*B/s .* left.*\n.*reduce .*0%", terminal.text()))
        write("", "gate")
        text = terminal.finish(process)
    assert f"slow {HOSTILE_SHOWN}" in text
    assert text.count(f"printed {HOSTILE_SHOWN}") == 2
    assert not re.search("\x1b]|\x07|\x9b|\u202e", text)
    assert "\x1b[J" in text[text.rindex("reduce") : text.index("printed")], "the bars make room for the log"


def test_two_jobs_share_the_terminal(tmp_path, write):
    write("wait\n")
    submit = "handles = [Job(held, name=name).submit('in.txt', workers=0) for name in ('first', 'second')]\n"
    write(PROGRAM + submit + "[handle.wait() for handle in handles]", "program.py")
    with on_terminal(tmp_path, "program.py") as (process, terminal):
        eventually(lambda: any("first" in frame and "second" in frame for frame in terminal.text().split("\x1b8")))
        write("", "gate")
        terminal.finish(process)


def test_the_bars_leave_before_the_result_comes_to_the_terminal(tmp_path, write):
    write("wait\n")
    write(PROGRAM.replace('print("printed"', '("printed"'), "program.py")
    with on_terminal(tmp_path, "-m", "engine", "run", "program.py", "in.txt") as (process, terminal):
        eventually(lambda: "reduce" in terminal.text())
        write("", "gate")
        before, _, after = terminal.finish(process).partition("wait\t1")
    assert before.endswith("\x1b[J\x1b8")
    assert "Done in" in after
    assert "\x1b" not in after


def test_elsewhere_the_command_prints_plain_lines_and_the_library_nothing(tmp_path, write):
    write("a\nwait\n")
    write(PROGRAM, "program.py")
    options = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    command = ("-m", "engine", "run", "program.py", "in.txt")
    with (
        started("-c", PROGRAM + "job.run('in.txt')", **options) as library,
        started(*command, "--quiet", **options) as quiet,
        started(*command, **options) as usual,
    ):
        assert re.fullmatch(r"map \d+% reduce 0%\n", usual.stderr.readline())
        write("", "gate")
        assert "map 100% reduce 100%\nDone in" in usual.stderr.read()
        assert library.stderr.read() == quiet.stderr.read() == f"printed {HOSTILE}\n"


def test_the_summary(tmp_path, write):
    write("1\n2\nx\n2\n")
    program = f"""
from engine import Job
from engine.lib import Sum

def numbers(offset, line, context):
    context.increment("Own", {HOSTILE!r}, 500)
    yield int(line), 1

job = Job(numbers, Sum())
"""
    command = ("run", write(program, "program.py"), "in.txt", "--skip-errors", 1, "--no-jit")
    skipped, first, *rest = mrengine(*command, cwd=tmp_path, text=True).stderr.splitlines()[-4:]
    assert re.fullmatch(r"Done in [\d.]+ s: 8 B at [\d.]+ K?B/s, 0 spills, peak memory [\d.]+ [MG]B", first)
    assert rest == [
        "  records: 4 read, 1 skipped, 3 from the mapper, 2 written",
        f"  Own: {HOSTILE_SHOWN} = 1,500",
    ]
    assert skipped.startswith("Skipped 1 bad record; the first: in.txt, line 3, ")
    assert mrengine(*command, "--quiet", cwd=tmp_path, text=True).stderr.splitlines() == [skipped]


@pytest.mark.parametrize(
    ("name", "lines", "workers"),
    [
        ("in.txt", 100_000, 0),
        ("in.txt", 100_000, 1),
        ("in.txt.gz", 100_000, 1),
        ("in.txt", 100, 0),
    ],
)
def test_progress_and_counters_are_live_inside_one_task(tmp_path, write, name, lines, workers):
    rng = random.Random(1)
    half = "".join(f"{rng.randbytes(20).hex()}\n" for _ in range(lines // 2))
    text = f"{half}wait\n{half}".encode()
    path = write(gzip.compress(text, 1) if name.endswith(".gz") else text, name)
    handle = Job(held_at(tmp_path / "gate"), Sum()).submit(path, workers=workers, split_size="1GB")
    try:
        eventually(lambda: handle.counters["Lines"]["seen"] == lines // 2 + 1)
        assert 0.4 < handle.progress.map < 0.65
        assert handle.progress.reduce == 0
    finally:
        write("", "gate")
    assert handle.wait().counters["Lines"]["seen"] == lines + 1
    assert handle.progress == (0, 1, 1, 1)


def test_a_source_without_bytes_counts_splits(tmp_path, write):
    source = "from tests.support import ListFormat\n"
    source += "Job(held, input_format=ListFormat(list(enumerate(['a', 'b', 'wait', 'c'])), 1)).run('x', workers=0)"
    write(f"import sys; sys.path.append({os.getcwd()!r})\n{PROGRAM}{source}", "program.py")
    with on_terminal(tmp_path, "program.py") as (process, terminal):
        eventually(lambda: re.search(r"50% +2 of 4 splits", terminal.text()))
        write("", "gate")
        terminal.finish(process)


def test_the_streams_are_put_back():
    before = sys.stdout, sys.stderr
    Job(lambda key, value: [(print(value), 1)], input_format=ListFormat([(0, 0)])).run("x", workers=0)
    assert (sys.stdout, sys.stderr) == before


def test_a_notebook_gets_bars(tmp_path, write, monkeypatch):
    manager = pytest.importorskip("jupyter_client.manager")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    write("a\nwait\n")
    shown = []

    def note(message):
        if "display_data" in message["msg_type"]:
            shown.append(message["content"]["data"]["text/html"])
            write("", "gate")

    files = {"transport": "ipc", "ip": f"/tmp/mrengine-kernel-{os.getpid()}"}  # a socket's path has to be short
    kernel = manager.KernelManager(connection_file=str(tmp_path / "kernel.json"), **files)
    kernel.start_kernel(cwd=tmp_path)
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(60)
        reply = client.execute_interactive(PROGRAM + "job.run('in.txt');", output_hook=note, timeout=60)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    assert '<progress value="0.000"' in shown[0]
    assert shown[-1].count("100%") == 2
    assert "&lt;script&gt;" in shown[-1]
    assert "<script>" not in shown[-1]
