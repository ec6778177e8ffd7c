"""Streaming jobs whose programs fail, flood, hang or leave processes behind, and the rarer options."""

import os
import re
import signal
import struct
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from engine import Job, chain
from engine.errors import EngineError
from engine.lib import Command

ENGINE = [sys.executable, "-m", "engine"]
JOB = [*ENGINE, "streaming", "-input", "in.txt", "-output", "out"]
LIB = "org.apache.hadoop.mapred.lib."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("a b\nb\n")


def run(*flags, status=0):
    done = subprocess.run([*JOB, *flags], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def output():
    return "".join(path.read_text() for path in sorted(Path("out").glob("part-*")))


def eventually(check):
    deadline = time.monotonic() + 20
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    return False


def test_a_combiner_runs_for_each_map(write):
    write("a\na\n", "two.txt")
    combiner = "awk 'END { print \"n\\t\" NR }'"
    run("-input", "two.txt", "-workers", "1", "-mapper", "cat", "-combiner", combiner)
    assert output() == "n\t2\nn\t2\n"


def test_a_failed_command_is_reported(nothing_left):
    report = run("-mapper", "sh -c 'echo out of $((2 + 3)) >&2; exit 3'", status=1).partition("mrengine: ")[2]
    for part in ("sh -c", "exit status 3", "out of 5", "in.txt"):
        assert part in report
    nothing_left()


@pytest.mark.parametrize(
    ("script", "named"), [(None, "m.sh"), ("#!/bin/sh\r\ncat\r\n", "CRLF"), ("#!/bin/shh\ncat\n", "/bin/shh")]
)
def test_a_program_that_cannot_start_is_named(script, named, write, nothing_left):
    assert named in run("-mapper", "m.sh", *(["-file", write(script, "m.sh")] if script else []), status=1)
    nothing_left()


DIES_ONCE = """case $mapreduce_task_attempt_id in *_0) head -n 50000; kill -9 $$;; esac
echo reporter:counter:G,N,1 >&2; cat
"""


@pytest.mark.parametrize("role", ["-mapper", "-combiner", "-reducer"])
@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_killed_command_runs_again(role, workers, write):
    write("".join(f"{number}\n" for number in range(300_000)))
    write(DIES_ONCE, "m.sh")
    results = []
    for command in ("sh m.sh", "sh -c 'echo reporter:counter:G,N,1 >&2; cat'"):
        steps = {"-mapper": "cat", "-reducer": "cat", role: command}
        report = run("-workers", workers, *(word for step in steps.items() for word in step))
        results.append((output(), re.findall(r"\t(N=\d+|.*put records=\d+)", report)))
        Path("out").rename(f"out-{len(results)}")
    assert results[0] == results[1]


def test_only_a_killed_command_runs_again(write):
    tries = write("", "tries")
    assert "on each of 4 attempts" in run("-mapper", f"sh -c 'echo >> {tries}; kill -9 $$'", status=1)
    run("-mapper", f"sh -c 'echo >> {tries}; exit 1'", status=1)
    assert tries.read_text() == "\n" * 5


def test_a_killed_command_runs_again_in_a_worker(write):
    job = Job(chain(Command(["sh", "-c", DIES_ONCE]), words), map_only=True)
    assert list(job.run(write("k\tv\n"), workers=1)) == [("v", 1)]


def test_a_url_is_given_to_a_command_as_it_is():
    fsspec = pytest.importorskip("fsspec")
    fsspec.filesystem("memory").pipe("/streaming/in.txt", b"a\n")
    job = Job(Command("printenv map_input_file"), map_only=True)
    assert list(job.run("memory://streaming/in.txt", workers=1)) == [("memory://streaming/in.txt", "")]


def test_an_archive_entry_stays_in_its_folder(nothing_left):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../stray", "x")
    assert "../stray" in run("-archives", "a.zip", "-mapper", "cat", status=1)
    nothing_left()


@pytest.mark.parametrize("end", ["exit 0", "exit 1", signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_job(end, write):
    pids = write("", "pids")
    last = end if isinstance(end, str) else "wait"
    write(f"sleep 40 >/dev/null 2>&1 &\necho $$ $! >> '{pids}'\n{last}\n", "m.sh")
    with subprocess.Popen([*JOB, "-quiet", "-mapper", "sh m.sh"], stderr=subprocess.DEVNULL) as job:
        eventually(pids.read_text)
        if not isinstance(end, str):
            job.send_signal(end)
        assert (job.wait(30) == 0) == (end == "exit 0")
    eventually(lambda: all(map(has_ended, pids.read_text().split())))


def test_floods_before_any_input_is_read(write):
    write("line\n" * 600_000)
    flood = "yes flood | head -n 400000"
    run("-numReduceTasks", "0", "-D", "mapreduce.job.maps=1", "-mapper", f"sh -c '{flood}; {flood} >&2; cat'")
    assert output() == "flood\t\n" * 400_000 + "line\t\n" * 600_000


def test_unread_input_is_counted(write):
    write("line\n" * 600_000)
    assert "Map input records=600000\n" in run("-mapper", "head -n 1", "-reducer", "head -n 1")
    assert output() == "line\t\n"


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["-partitioner", "org.example.Mine"], "org.example.Mine"),
        (["-D", "mapreduce.job.output.group.comparator.class=Mine"], "group.comparator"),
        (["-jt", "yarn"], "-jt"),
    ],
)
def test_what_is_lacking_is_refused_by_name(flags, named):
    assert named in run(*flags, "-mapper", "cat", status=1)


def test_harmless_settings_are_accepted():
    tuning = ["-D", "mapreduce.map.memory.mb=4096", "-fs", "file:///", "-jt", "local"]
    run(*tuning, "-D", "my.own=$(x); y", "-mapper", "printenv my_own")
    assert output() == "$(x); y\t\n"


def test_a_job_runs_with_no_workers():
    run("-workers", "0", "-mapper", "cat")
    assert output() == "a b\t\nb\t\n"


def test_a_counter_group_may_be_named_like_the_engines():
    report = run("-mapper", "sh -c 'cat; echo reporter:counter:task,MAP_INPUT_RECORDS,7 >&2'")
    assert "\ttask\n\t\tMAP_INPUT_RECORDS=7\n" in report
    assert "Map input records=2\n" in report


def test_bad_paths_give_status_5():
    assert "absent" in run("-input", "absent", status=5)
    os.mkdir("out")
    assert "exists" in run(status=5)


def test_a_silent_command_times_out(nothing_left):
    assert "timeout" in run("-D", "mapreduce.task.timeout=300", "-mapper", "sleep 40", status=1)
    nothing_left()


def test_value_histogram(write):
    write("ValueHistogram:h\ta\nValueHistogram:h\tb\t2\nValueHistogram:h\tb\n")
    run("-mapper", "cat", "-reducer", "aggregate")
    assert output() == "h\t2\t1\t3\t3\t2.0\t1.0\n"


def test_combined_files_go_to_one_mapper(write):
    write("c\n", "two.txt")
    run("-input", "two.txt", "-inputformat", LIB + "CombineTextInputFormat", "-mapper", "cat", "-reducer", "NONE")
    assert sorted(Path("out/part-00000").read_text().splitlines()) == ["0\ta b", "0\tc", "4\tb"]


def test_auto_input_reads_both_kinds():
    run("-mapper", "tr ' ' '\t'", "-outputformat", "org.apache.hadoop.mapred.SequenceFileOutputFormat")
    os.rename("out", "pairs")
    run("-input", "pairs", "-inputformat", "AutoInputFormat", "-mapper", "cat")
    assert output() == "0\ta b\n4\tb\na\tb\nb\t\n"


def test_typedbytes_containers(write):
    one, two, three = (struct.pack(">bi", 3, number) for number in (1, 2, 3))
    vector, mapping = struct.pack(">bi", 8, 2) + one + two, struct.pack(">bi", 10, 1) + one + two
    write(one + vector + two + b"\x09" + three + b"\xff" + three + mapping, "typed")
    run("-io", "typedbytes", "-mapper", "cat typed", "-reducer", "cat")
    assert output() == "1\t[1, 2]\n2\t[3]\n3\t{1=2}\n"


@pytest.mark.parametrize("format", ["SequenceFileInputFormat", "SequenceFileAsTextInputFormat"])
def test_a_file_of_typedbytes_has_a_text_form(format):
    run("-io", "typedbytes", "-mapper", "cat", "-outputformat", "org.apache.hadoop.mapred.SequenceFileOutputFormat")
    typed = Path("out").rename("typed") / "part-00000"
    read = [*ENGINE, "streaming", "-input", typed, "-inputformat", format, "-mapper", "cat", "-output"]
    subprocess.run([*read, "out"], check=True, capture_output=True)
    assert output() == "0\ta b\n4\tb\n"
    typed.write_bytes(typed.read_bytes().replace(b"\x07\0\0\0\x03", b"\x07\0\0\x10\x03"))
    assert b"typedbytes are damaged" in subprocess.run([*read, "again"], capture_output=True).stderr


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        (["-mapper", "cat"], 4 + 1 + 2 + 1),
        ([], 8 + 4 + 8 + 2),
        (["-inputformat", "KeyValueTextInputFormat"], 4 + 1 + 2 + 1),
        (["-mapper", LIB + "FieldSelectionMapReduce", "-D", "map.output.key.value.fields.spec=0:0"], 4 + 4 + 2 + 2),
    ],
)
def test_every_mapper_counts_its_bytes(flags, size):
    assert f"Map output bytes={size}\n" in run(*flags)


def words(_, line):
    for word in line.split():
        yield word, 1


def test_commands_mix_with_python_in_workers(write):
    paths = [write("a b\n", f"{number}.txt") for number in range(4)]
    write('{ n[$1] += $2 } END { for (k in n) print k "\\t" n[k] }', "side/sum.awk")
    job = Job(words, Command("awk -f sum.awk"), files=["side/sum.awk"], partitions=2)
    assert sorted(job.run(paths, workers=2)) == [("a", "4"), ("b", "4")]
    job = Job(Command(["tr", " ", "\n"]), lambda word, values: [(word, len(list(values)))])
    assert sorted(job.run(paths, workers=2)) == [("a", 4), ("b", 4)]


def test_a_forged_line_is_refused_with_advice():
    with pytest.raises(EngineError, match=r"Command\(.*raw=True"):
        Job(lambda *_: [("a\nb", 1)], Command("cat")).run("in.txt")


def test_a_python_job_as_the_programs(write):
    source = "from engine import Job\nfrom engine.lib import Sum\n"
    write(source + "job = Job(lambda _, line: [(word, 1) for word in line.split()], Sum())\n", "job.py")
    roles = {"-mapper": "map", "-combiner": "combine", "-reducer": "reduce"}
    task = f"'{sys.executable}' -m engine task"
    run("-files", "job.py", *(word for flag, role in roles.items() for word in (flag, f"{task} {role} job.py")))
    assert output() == "a\t1\nb\t2\n"


def test_the_history_keeps_no_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    run("-cmdenv", "TOKEN=hunter2", "-mapper", "false", status=1)
    run("-cmdenv", "TOKEN=hunter2", "-mapper", "cat")
    kept = [path.read_bytes() for path in (tmp_path / "history").rglob("*") if path.is_file()]
    assert kept
    assert not any(b"hunter2" in data for data in kept)
