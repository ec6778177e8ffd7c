"""Dying workers, signals, races and a hostile machine, with real processes and files."""

import contextlib
import ctypes
import gc
import os
import resource
import signal
import stat
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest

from engine import Cancelled, EngineError, Input, InputError, Job, OutputError, OutputFormat, TaskError
from engine.lib import Sum, Words
from tests.support import listed, mrengine, words

TEXT = "".join(f"w{n % 97} w{n % 13}\n" for n in range(3000))
COUNTS = sorted(Counter(TEXT.split()).items())


def first_time(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def alive(processes):
    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    return list(filter(is_alive, processes))


DEATHS = {
    "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "SIGSEGV": lambda: ctypes.CDLL(None)["raise"](signal.SIGSEGV),
    "status 3": lambda: os._exit(3),
    "no progress": lambda: time.sleep(1000),
}


@pytest.mark.parametrize("death", DEATHS)
def test_a_retried_job_is_an_undisturbed_one(write, tmp_path, death):
    die = DEATHS[death]

    def mapper(offset, line, context):
        context.increment("Lines", "seen")
        context.write("lines", None, line)
        if offset > 15_000 and first_time(tmp_path / "map"):
            die()
        yield from words(int(line[1]), line)

    def reducer(word, counts):
        if word == "w50" and first_time(tmp_path / "reduce"):
            die()
        yield word, sum(counts)

    options = {
        "workers": 2,
        "split_size": 1000,
        "memory": "20KB",
        "task_timeout": 3 if death == "no progress" else None,
    }
    result = Job(mapper, reducer).run(write("bad\n" + TEXT + "bad\n"), skip_errors=2, **options)
    assert list(result) == COUNTS
    assert [line for _, line in result.output("lines")] == TEXT.splitlines()
    assert (result.counters["Lines"]["seen"], result.counters["task"]["MAP_INPUT_RECORDS"]) == (3000, 3002)
    assert [record.line for record in result.skipped] == [1, 3002]
    assert sum(attempt.ending == "failed" for attempt in result.stages[0].attempts) >= 2


@pytest.mark.parametrize("death", DEATHS)
def test_a_task_that_keeps_dying(write, tmp_path, nothing_left, death):
    die = DEATHS[death]

    def stuck_here(offset, line):
        die()

    timeout = 1.5 if death == "no progress" else None
    with pytest.raises(TaskError, match=f"task m-00000 .*{death}.*each of 2 attempts") as caught:
        Job(stuck_here).run(write("a"), tmp_path / "out", workers=1, attempts=2, task_timeout=timeout)
    assert ("stuck_here" in str(caught.value)) == (death in ("SIGSEGV", "no progress"))
    assert caught.value.path == str(tmp_path / "in.txt")
    nothing_left()


def test_a_slow_task_that_reports_is_left_alone(write):
    def patient(offset, line, context):
        for _ in range(30):
            time.sleep(0.1)
            context.set_status("still here")

    Job(patient).run(write("a"), task_timeout=2, attempts=1)


def test_a_writer_that_is_not_safe_is_not_retried(write, tmp_path):
    class Mailer(OutputFormat):
        def writer(self, task):
            (tmp_path / f"sent-{task.attempt}").touch()
            os._exit(1)

    with pytest.raises(TaskError, match="retry_safe"):
        Job(output_format=Mailer()).run(write("a"), workers=1)
    assert [path.name for path in tmp_path.glob("sent-*")] == ["sent-0"]


def test_an_exception_stops_the_other_tasks(write, tmp_path):
    def mapper(offset, line):
        if not offset:
            (tmp_path / "pid").write_text(f"{os.getpid()}\n")
            time.sleep(1000)
        wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        raise ValueError

    with pytest.raises(TaskError, match="ValueError"):
        Job(mapper).run(write("aaaa\nbbbb\n"), workers=2, split_size=3)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


STUCK = """
import pathlib, subprocess, sys, time
from engine import Job

def mapper(offset, line):
    yield line, 1
    if line == "stop":
        subprocess.Popen(["sleep", "1000"])
        pathlib.Path(sys.argv[2]).touch()
        sum(range(10**15))  # never lets go of the GIL

Job(mapper).run(sys.argv[1], sys.argv[3], workers=2, split_size=2000, memory="8KB", overwrite=True)
"""


@contextlib.contextmanager
def stuck_job(write, tmp_path, name="out"):
    marker = tmp_path / f"{name}.stuck"
    command = [sys.executable, "-c", STUCK, write(TEXT + "stop\n", f"{name}.txt"), marker, tmp_path / name]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as driver:
        try:
            wait_for(marker.exists)
            yield driver, psutil.Process(driver.pid).children(recursive=True)
        finally:
            driver.terminate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing(write, tmp_path, scratch, nothing_left, number):
    with stuck_job(write, tmp_path) as (driver, children):
        assert [stat.S_IMODE(folder.stat().st_mode) for folder in scratch.iterdir()] == [0o700]
        driver.send_signal(number)
        assert driver.wait(30) == -number
    assert len(children) >= 2
    wait_for(lambda: not alive(children))
    nothing_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_job_that_waits_for_input(tmp_path, scratch, nothing_left, number):
    command = [sys.executable, "-m", "engine", "sort", "-", "-o", tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as driver:
        driver.stdin.write(TEXT.encode() * 300)
        driver.stdin.flush()
        driver.send_signal(number)
        assert driver.wait(30) == -number
        assert b"Traceback" not in driver.stderr.read()
    nothing_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("start", ["run(*sys.argv[1:])", "submit(*sys.argv[1:]).wait()"])
def test_a_bare_except_cannot_swallow_a_signal(write, tmp_path, nothing_left, number, start):
    program = f"""
import os, sys, time
from engine import Job
driver = os.getpid()
def mapper(offset, line):
    try:
        os.kill(driver, {int(number)})
        time.sleep(60)
    except BaseException:
        yield line, 1
Job(mapper).{start}
"""
    done = subprocess.run([sys.executable, "-c", program, write("a"), tmp_path / "out"], capture_output=True)
    assert done.returncode == -number
    nothing_left()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("then", ["time.sleep(1000)", "handles[0].wait()", "pass"])
def test_a_signal_stops_every_submitted_job(write, tmp_path, nothing_left, number, then):
    program = f"""
import pathlib, time
from engine import Job
def mapper(offset, line):
    pathlib.Path("started-" + line).touch()
    time.sleep(1000)
handles = [Job(mapper).submit(name, "out") for name in "ab"]
{then}
"""
    write("a", "a"), write("b", "b")
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as driver:
        wait_for(lambda: len(list(tmp_path.glob("started-*"))) == 2)
        driver.send_signal(number)
        assert driver.wait(60) == -number
    nothing_left()


def test_signals_are_given_back_after_a_submitted_job(write):
    Job().submit(write("a")).wait()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_the_next_run_sweeps_after_a_killed_one_and_spares_a_live_one(write, tmp_path, scratch):
    def leftovers():
        return {*scratch.glob(".mrengine-*"), *tmp_path.glob(".mrengine-*")}

    Job(Words(), Sum()).run(write("old"), tmp_path / "out")
    with stuck_job(write, tmp_path, "live"):
        live = leftovers()
        with stuck_job(write, tmp_path) as (driver, children):
            driver.kill()
            wait_for(lambda: not alive(children))
        assert len(leftovers()) == 4
        Job(Words(), Sum()).run(write("a"), tmp_path / "next")
        assert leftovers() == live
    assert (tmp_path / "out/part-00000").read_text() == "old\t1\n"


def test_cancel(write, tmp_path, nothing_left):
    def mapper(offset, line):
        (tmp_path / "pid").write_text(f"{os.getpid()}\n")
        time.sleep(1000)

    handle = Job(mapper).submit(write("a"), tmp_path / "out")
    wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    assert handle.cancel()
    with pytest.raises(Cancelled):
        handle.wait()
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    nothing_left()


def test_large_scratch_files_go_with_a_failed_job(write, tmp_path, scratch, nothing_left):
    def reducer(key, values):
        raise ValueError(sum(path.stat().st_size > 4 << 20 for path in scratch.rglob("*")))

    job = Job(lambda offset, line: [(n, bytes(10_000)) for n in range(3000)], reducer)
    with pytest.raises(TaskError) as caught:
        job.run(write("a"), tmp_path / "out", memory="16MB")
    assert caught.value.__cause__.args[0] >= 2
    nothing_left()


def test_two_jobs_race_for_one_output(write, tmp_path):
    def mapper(offset, line):
        (tmp_path / f"ready-{line}").touch()
        wait_for(lambda: len(list(tmp_path.glob("ready-*"))) == 2)
        yield line, 1

    handles = [Job(mapper).submit(write(name, name), tmp_path / "out") for name in "ab"]
    winners = []
    for name, handle in zip("ab", handles, strict=True):
        try:
            handle.wait()
            winners.append(name)
        except OutputError as error:
            assert "already exists" in str(error)
    assert [f"{name}\t1\n" for name in winners] == [(tmp_path / "out/part-00000").read_text()]
    assert not list(tmp_path.glob(".mrengine*"))


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


@pytest.mark.parametrize(("memory", "what"), [("256MB", "the output"), ("300KB", "scratch data")])
def test_a_write_that_fails(write, tmp_path, nothing_left, memory, what):
    path = write("".join(f"{n}\n" for n in range(100_000)))
    done = mrengine(
        "sort", path, "-o", tmp_path / "out", "--memory", memory, preexec_fn=limited(resource.RLIMIT_FSIZE, 20_000)
    )
    assert done.returncode == 1
    assert f"cannot write {what}: File too large; raise the limit" in done.stderr.decode()
    assert "/.mrengine-" in done.stderr.decode()
    nothing_left()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk(write):
    with open("/dev/full", "wb", buffering=0) as full, pytest.raises(OutputError, match=r"No space left.*free some"):
        Job().run(write("a"), full)


def test_few_open_files_are_enough(write):
    options = ["--memory", "200KB", "--workers", 2, "--split-size", 500]
    done = mrengine("wordcount", write(TEXT), *options, preexec_fn=limited(resource.RLIMIT_NOFILE, 32))
    assert done.stdout.decode() == "".join(f"{word}\t{count}\n" for word, count in COUNTS)


def as_nobody(program, folder):
    """Permissions do not hold for root, so root gives itself up once all is imported."""
    prelude = (
        "import os, sys, traceback\nfrom engine import EngineError, Job\n"
        "Job().run('readable', 'warm')\nif os.geteuid() == 0: os.seteuid(65534)\n"
    )
    source = f"{prelude}try: {program}\nexcept EngineError as error: print(error)"
    return subprocess.check_output([sys.executable, "-c", source], cwd=folder, text=True)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("Job().run('secret', 'open/out', scratch='open')", "secret: cannot read the input"),
        ("Job().run('readable', 'closed/out')", "closed: cannot make a folder for the output"),
        ("Job().run('readable', scratch='closed')", "closed: cannot make a folder for scratch files"),
    ],
)
def test_no_permission(program, message):
    import pathlib
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed to other users
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        for entry, mode in [("readable", 0o644), ("secret", 0), ("open", 0o777), ("closed", 0o555)]:
            (folder / entry).write_text("a") if mode in (0, 0o644) else (folder / entry).mkdir()
            (folder / entry).chmod(mode)
        printed = as_nobody(program, folder)
    assert message in printed and "Permission denied; check its permissions" in printed


@pytest.mark.parametrize(("damage", "message"), [(os.unlink, "No such file"), (lambda p: os.truncate(p, 99), "shrunk")])
@pytest.mark.parametrize("split_size", [None, 5000])
def test_an_input_that_changes(write, tmp_path, nothing_left, damage, message, split_size):
    later = write(TEXT, "later")

    def mapper(offset, line):
        if line == "first":
            damage(later)

    with pytest.raises(InputError, match=f"later: .*{message}"):
        Job(mapper).run(
            [write("first"), Input(later, mapper=words)], tmp_path / "out", workers=0, split_size=split_size
        )
    nothing_left()


def test_a_large_input_that_shrinks_while_it_is_read(write):
    path = write("a line\n" * 300_000)

    def mapper(offset, line):
        if not offset:
            os.truncate(path, 1_000_000)

    with pytest.raises(InputError, match="shrunk"):
        Job(mapper).run(path, workers=0, split_size="1GB")


measures_memory = pytest.mark.skipif("MRENGINE_SANITIZE" in os.environ, reason="the sanitizer holds freed memory back")


@measures_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("count", "width"), [(1_500_000, 100), (150, 1_000_000)])
def test_the_budget_holds_with_one_hot_key(write, count, width):
    program = f"""
import pathlib, re, sys
from engine import Job
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) << 10
def mapper(offset, line):
    return (("hot", b"%{width}d" % number) for number in range({count}))
before = peak()
[(_, total)] = Job(mapper, lambda key, values: [(key, sum(map(len, values)))]).run(sys.argv[1], memory="24MB")
print(total, peak() - before)
"""
    total, growth = map(int, subprocess.check_output([sys.executable, "-c", program, write("a")]).split())
    assert total == count * width
    assert growth < 48 << 20


@measures_memory
def test_nothing_grows_over_a_thousand_jobs(write):
    good, bad = write(TEXT[:2000], "good"), write(TEXT[:2000].encode() + b"\xff", "bad")

    def tuples(offset, line):
        yield (line, 1.0), (0.5, 10**30)

    jobs = [Job(Words(), Sum()), Job(tuples, Sum()), Job(words, listed, sort_values=True), Job(words, lambda k, v: 1)]

    def use(rounds):
        for number in range(rounds):
            with contextlib.suppress(EngineError):
                list(jobs[number % 4].run(bad if number % 5 == 0 else good, memory="1GB" if number % 7 else "10KB"))
        gc.collect()
        process = psutil.Process()
        return process.num_fds(), sys.getallocatedblocks(), len(gc.get_objects()), process.memory_info().vms

    before, after = use(140), use(1000)
    assert after[0] <= before[0]
    assert after[1] - before[1] < 1000 and after[2] - before[2] < 200
    assert after[3] - before[3] < 4 << 20
