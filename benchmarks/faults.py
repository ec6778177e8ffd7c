"""Seeded runs with random faults. Each must give the model's exact answer or fail cleanly, and leave nothing.

python -m benchmarks.faults [--runs N] [--seed N]
"""

import argparse
import contextlib
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from engine import Job

FAULTS = [
    "none",
    "kill workers",
    "kill workers",
    "kill driver",
    "terminate",
    "interrupt",
    "limit writes",
    "limit files",
]
SIGNALS = {"kill driver": signal.SIGKILL, "terminate": signal.SIGTERM, "interrupt": signal.SIGINT}
PATIENCE = 120
OLD = "0\tan earlier result\n"

PROGRAM = """
import sys
from engine import EngineError, Job
from engine.lib import SortByValue, Sum, Words

def words(offset, line, context):
    context.increment("Lines", "seen")
    for word in line.split():
        yield word, 1

def total(word, counts):
    yield word, sum(counts)

kind, memory, split_size, workers = sys.argv[1:]
job = {
    "native": Job(Words(), Sum()),
    "python": Job(words, total),
    "combined": Job(words, total, combiner=total, parallel_reduce=True),
    "pipeline": Job(words, Sum(), partitions=3).then(SortByValue()),
}[kind]
print("ready", flush=True)
try:
    result = job.run("in.txt", "out", memory=memory, split_size=split_size, workers=int(workers), overwrite=True)
except EngineError as error:
    sys.exit(f"clean failure: {error}")
print(result.stages[0].counters["task"]["MAP_INPUT_RECORDS"], result.counters["Lines"]["seen"])
"""


def limit_for(fault: str, rng: random.Random) -> tuple[int, int] | None:
    if fault == "limit writes":
        return resource.RLIMIT_FSIZE, rng.randrange(100, 150_000)
    return (resource.RLIMIT_NOFILE, rng.randrange(8, 40)) if fault == "limit files" else None


def inject(fault: str, driver: subprocess.Popen[str], rng: random.Random) -> None:
    if fault in SIGNALS:
        time.sleep(rng.expovariate(1 / 0.15))
        driver.send_signal(SIGNALS[fault])
    elif fault == "kill workers":
        for _ in range(rng.randint(1, 8)):
            time.sleep(rng.expovariate(1 / 0.08))
            with contextlib.suppress(psutil.NoSuchProcess, IndexError):
                rng.choice(psutil.Process(driver.pid).children(recursive=True)).kill()


def working_in(folder: Path) -> list[psutil.Process]:
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(folder)]


def one_run(seed: int, folder: Path) -> tuple[str, str]:
    """The fault and how the run ended. Raises AssertionError if it broke a promise."""
    rng = random.Random(seed)
    fault, kind = rng.choice(FAULTS), rng.choice(["native", "python", "combined", "pipeline"])
    lines = [" ".join(f"w{int(rng.paretovariate(0.25)) % 9999}" for _ in range(6)) for _ in range(20_000)]
    (folder / "in.txt").write_text("\n".join(lines))
    counts = sorted(Counter(" ".join(lines).split()).items(), key=lambda p: p[::-1] if kind == "pipeline" else p)
    expected = "".join(f"{word}\t{count}\n" for word, count in counts)
    scratch, out = folder / "scratch", folder / "out"
    scratch.mkdir()
    (folder / "old.txt").write_text(OLD[2:])
    before = OLD if rng.random() < 0.5 else None
    if before:
        Job().run(folder / "old.txt", out, scratch=scratch)

    limit = limit_for(fault, rng)
    settings = [rng.choice(["8KB", "100KB", "64MB"]), rng.choice(["10KB", "100KB"]), str(rng.randint(1, 3))]
    with subprocess.Popen(
        [sys.executable, "-B", "-c", PROGRAM, kind, *settings],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
    ) as driver:
        try:
            assert driver.stdout is not None and driver.stdout.readline() == "ready\n", "it did not start"
            inject(fault, driver, rng)
            printed, complaint = driver.communicate(timeout=PATIENCE)
        finally:
            driver.kill()

    deadline = time.monotonic() + PATIENCE * (fault == "kill driver")  # only then do workers end by themselves
    while working_in(folder):
        assert time.monotonic() < deadline, "processes are left"
    found = (out / "part-00000").read_text() if out.exists() else None
    assert found is None or sorted(os.listdir(out)) == ["_SUCCESS", "part-00000"], "the output is not whole"
    if driver.returncode == 0:
        assert found == expected, "a wrong answer"
        assert printed.split() == [str(len(lines)), "0" if kind == "native" else str(len(lines))], "wrong counters"
        ending = "right answer"
    elif fault in SIGNALS and driver.returncode == -SIGNALS[fault]:
        assert found in (before, expected), "neither the old result nor the new one"
        ending = "stopped"
    else:
        assert fault != "none" and complaint.startswith("clean failure"), f"status {driver.returncode}: {complaint}"
        assert found == before, "a failed job changed the output"
        ending = "clean failure"
    if fault == "kill driver":  # only the next run can sweep
        Job().run(folder / "old.txt", folder / "next", scratch=scratch)
    assert not [*scratch.iterdir(), *folder.glob(".mrengine*")], "files are left"
    return fault, ending


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    arguments = parser.parse_args()
    os.environ["MRENGINE_HISTORY"] = "off"
    endings: Counter[tuple[str, str]] = Counter()
    broken = 0
    for seed in range(arguments.seed, arguments.seed + arguments.runs):
        with tempfile.TemporaryDirectory() as folder:
            try:
                endings[one_run(seed, Path(folder).resolve())] += 1
            except (AssertionError, subprocess.TimeoutExpired) as error:
                print(f"seed {seed}: {error}", flush=True)
                broken += 1
    for (fault, ending), count in sorted(endings.items()):
        print(f"{fault:14}{ending:15}{count:4}")
    print(f"{arguments.runs - broken} passed, {broken} failed")
    return broken > 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background shell, the jobs would ignore it
    sys.exit(main())
