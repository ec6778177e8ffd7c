"""Runs the programs of a row in turn, and checks every answer."""

import hashlib
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import BenchmarkError
from benchmarks.cache import Cache
from benchmarks.goals import Results
from benchmarks.measure import Measurement, measure
from benchmarks.program import Program
from benchmarks.row import Row


def run_row(row: Row, programs: Sequence[Program], cache: Cache, repeat: int) -> Results:
    """Return each program's median time and largest memory."""
    runs: dict[str, list[Measurement]] = {program.name: [] for program in programs}
    # Interleaved, so that a drift in the machine's speed falls on all alike.
    for turn in range(repeat):
        for program in sorted(programs, key=lambda program: program != row.reference):
            if turn and program.once:
                continue
            source = cache.path(program.input or row.input)
            measurement, answer = run_once(program, source, cache)
            known = answer if program == row.reference else None
            if program.answers and answer != right_answer(row.reference, source, cache, known):
                raise BenchmarkError(f"{program.name} and {row.reference.name} differ on {source}")
            print(f"{row.name}: {program.name} {measurement.seconds:.3f} s", file=sys.stderr)
            runs[program.name].append(measurement)
    return {name: summary(measurements) for name, measurements in runs.items()}


def run_once(program: Program, source: Path, cache: Cache) -> tuple[Measurement, str | None]:
    """Return the cost of one run and the digest of its answer."""
    with cache.temporary() as name:
        folder = Path(name)
        output, scratch = folder / "output", folder / "scratch"
        scratch.mkdir()
        for _ in blocks(source):  # warms the page cache
            pass
        env = {"TMPDIR": str(scratch), "MRENGINE_HISTORY": str(folder.parent / "history"), **program.env}
        measurement = measure(program.command(source, output, scratch), env, folder)
        if program.answers and not output.exists():
            raise BenchmarkError(f"{program.name} wrote no output")
        return measurement, digest(output) if program.answers else None


def right_answer(reference: Program, source: Path, cache: Cache, answer: str | None) -> str:
    """Return the digest of the reference's answer, kept until the input or the reference changes.

    `answer` is that digest, if the reference has just run.
    """
    stat = source.stat()
    command = [Path(word).read_text() if word.endswith(".py") else word for word in reference.argv[1:]]
    key = hashlib.sha256(repr((command, reference.env, stat.st_size, stat.st_mtime_ns)).encode())
    kept = cache.root / "answers" / f"{source.name}-{reference.name}-{key.hexdigest()[:16]}"
    if not kept.exists():
        if answer is None:
            if missing := reference.missing():
                raise BenchmarkError(f"the answers cannot be checked without {missing}")
            print(f"finding the right answer for {source.name} with {reference.name}", file=sys.stderr)
            _, answer = run_once(reference, source, cache)
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(str(answer))
    return kept.read_text()


def digest(output: Path) -> str:
    """Hash a file, or a folder's part files in name order. The order of the lines counts."""
    total = hashlib.sha256()
    for path in sorted(output.glob("part-*")) if output.is_dir() else [output]:
        for block in blocks(path):
            total.update(block)
    return total.hexdigest()


def blocks(path: Path) -> Iterator[memoryview]:
    """Yield a file's bytes through one reused buffer."""
    buffer = memoryview(bytearray(1 << 20))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            yield buffer[:size]


def summary(runs: Sequence[Measurement]) -> Measurement:
    largest = max(runs, key=lambda run: run.memory)
    return Measurement(statistics.median(run.seconds for run in runs), largest.memory, largest.processes)
