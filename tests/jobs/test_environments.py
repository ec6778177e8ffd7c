"""Jobs from scripts, standard input and notebooks, and what the machine allows."""

import os
import subprocess
import sys

import pytest
from jupyter_client.manager import run_kernel

from engine.process import machine

PROGRAM = """
import dataclasses
from engine import Job, Mapper

@dataclasses.dataclass
class Word:
    text: str

class Tag(Mapper):
    def map(self, offset, line, context):
        yield SUFFIX, Word(line)

job = Job(Tag(), lambda key, words: [(Word(key).text, max(words, key=lambda word: word.text))])
for SUFFIX, workers in [("x", None), ("y", 2), ("z", 0)]:
    [(key, word)] = job.run({path!r}, workers=workers, split_size=2)
    print(key, word == Word("c"))
"""
EXPECTED = "x True\ny True\nz True\n"


@pytest.fixture
def program(write):
    return PROGRAM.format(path=str(write("a\nc\nb\n")))


@pytest.mark.parametrize("way", ["script", "stdin", "command"])
def test_no_main_guard_is_needed(write, program, way):
    arguments = {"script": [write(program, "job.py")], "stdin": ["-"], "command": ["-c", program]}[way]
    assert subprocess.check_output([sys.executable, *arguments], input=program, text=True) == EXPECTED


def test_in_a_jupyter_kernel(program):
    printed = []
    with run_kernel() as client:
        reply = client.execute_interactive(
            program, timeout=100, output_hook=lambda message: printed.append(message["content"].get("text", ""))
        )
    assert (reply["content"]["status"], "".join(printed)) == ("ok", EXPECTED)


def test_pdb_works_with_no_workers(write):
    program = f"from engine import Job\nJob(lambda _, line: breakpoint()).run({str(write('here'))!r}, workers=0)"
    done = subprocess.run([sys.executable, "-c", program], input=b"p line * 2\nc\n", capture_output=True, check=True)
    assert b"herehere" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/outer/inner",
            "groups/outer/inner/memory.max": "max",
            "groups/outer/memory.max": "500000000",
            "groups/outer/memory.stat": "anon 100000000\nfile 300000000",
            "groups/outer/inner/cpu.max": "50000 100000",
        },
        {
            "proc/self/cgroup": "4:memory:/elsewhere\n3:cpu,cpuacct:/elsewhere",
            "groups/memory/memory.limit_in_bytes": "400000000",
            "groups/cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "groups/cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_the_defaults_respect_a_container(write, tmp_path, monkeypatch, files):
    for name, text in {**files, "proc/meminfo": "MemAvailable: 9000000 kB"}.items():
        write(text, name)
    monkeypatch.setattr(machine, "PROC", tmp_path / "proc")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert (machine.available_cores(), machine.available_memory()) == (1, 400_000_000)


def test_workers_start_when_the_standard_streams_are_closed(write, tmp_path):
    program = (
        "import os, sys; from engine import Job; os.closerange(0, 3); "
        "Job(lambda _, line: [(line, 1)]).run(*sys.argv[1:], workers=1, attempts=1)"
    )
    subprocess.run([sys.executable, "-c", program, write("a"), tmp_path / "out"], check=True)
    assert (tmp_path / "out/part-00000").read_text() == "a\t1\n"
