import os
import time

import psutil
import pytest

from engine import Job, TaskError
from engine.lib import Command, Count
from tests.support import words


def test_commands_mix_with_python_stages(write):
    assert list(Job(Command(["tr", " ", "\n"]), Count()).run(write("a b a\n"))) == [("a", 2), ("b", 1)]
    job = Job(words, Command("uniq"), combiner=Command("cat"), partitions=2)
    assert sorted(job.run(write("a b a\n"))) == [("a", "1"), ("b", "1")]


def test_a_flood_of_output_and_counters_does_not_block(write):
    script = "yes x | head -n 900000; yes reporter:counter:G,N,2 | head -n 90000 >&2; cat"
    result = Job(Command(["sh", "-c", script]), Count()).run(write("y\n" * 900_000), split_size="8MB")
    assert list(result) == [("x", 900_000), ("y", 900_000)]
    assert result.counters["G"]["N"] == 180_000


def test_a_failure_is_explained(write):
    with pytest.raises(TaskError, match=r"in\.txt: the mapper .* status 3\n  stderr: oops"):
        Job(Command("sh -c 'echo oops >&2; exit 3'")).run(write("a\n"))


def test_no_grandchild_outlives_the_job(write):
    [(pid, _)] = Job(Command("sh -c 'sleep 60 >/dev/null 2>&1 & echo $!'")).run(write("a\n"))
    deadline = time.monotonic() + 20
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(int(pid))
            os.sched_yield()
