"""Runs the programs of a row in turn, and checks every answer."""

import hashlib
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import BenchmarkError
from benchmarks.cache import Cache
from benchmarks.goals import Results
from benchmarks.measure import Measurement, measure
from benchmarks.program import MRENGINE, OURS, Program
from benchmarks.row import Row


def run_row(row: Row, programs: Sequence[Program], cache: Cache, repeat: int) -> Results:
    """Return each program's median time and largest memory."""
    runs: dict[str, list[Measurement]] = {program.name: [] for program in programs}
    # Interleaved, so that a drift in the machine's speed falls on all alike.
    for turn in range(repeat):
        for program in sorted(programs, key=lambda program: program != row.reference):
            if turn and (program.once or row.once or is_far_behind(runs[program.name], runs.get(OURS))):
                continue
            source = cache.path(program.input or row.input)
            measurement, answer = run_once(program, source, cache, row.ordered)
            known = answer if program == row.reference else None
            if program.answers and answer != right_answer(row, source, cache, known):
                raise BenchmarkError(f"{program.name} and {row.reference.name} differ on {source}")
            print(f"{row.name}: {program.name} {measurement.seconds:.3f} s", file=sys.stderr)
            runs[program.name].append(measurement)
    return {name: summary(measurements) for name, measurements in runs.items()}


def is_far_behind(runs: Sequence[Measurement], ours: Sequence[Measurement] | None) -> bool:
    """More runs of such a program would take long and change no verdict."""
    return bool(ours and runs[0].seconds > max(3, 2.8 * ours[0].seconds))


def run_once(program: Program, source: Path, cache: Cache, ordered: bool) -> tuple[Measurement, str | None]:
    """Return the cost of one run and the digest of its answer."""
    with cache.temporary() as name:
        folder = Path(name)
        output, scratch = folder / "output", folder / "scratch"
        scratch.mkdir()
        side = [str(cache.path(program.side))] if program.side else []
        for _ in blocks(source):  # warms the page cache
            pass
        env = {"TMPDIR": str(scratch), "MRENGINE_HISTORY": str(folder.parent / "history"), **program.env}
        measurement = measure([*program.command(source, output, scratch), *side], env, folder)
        if program.answers and not output.exists():
            raise BenchmarkError(f"{program.name} wrote no output")
        return measurement, digest(output, ordered) if program.answers else None


def right_answer(row: Row, source: Path, cache: Cache, answer: str | None) -> str:
    """Return the digest of the reference's answer, kept until the input or the reference changes.

    `answer` is that digest, if the reference has just run.
    """
    reference, stat = row.reference, source.stat()
    command = [Path(word).read_text() if word.endswith(".py") else word for word in reference.argv[1:]]
    key = hashlib.sha256(repr((command, reference.env, row.ordered, stat.st_size, stat.st_mtime_ns)).encode())
    kept = cache.root / "answers" / f"{source.name}-{reference.name}-{key.hexdigest()[:16]}"
    if not kept.exists():
        if answer is None:
            if missing := reference.missing():
                raise BenchmarkError(f"the answers cannot be checked without {missing}")
            print(f"finding the right answer for {source.name} with {reference.name}", file=sys.stderr)
            _, answer = run_once(reference, source, cache, row.ordered)
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(str(answer))
    return kept.read_text()


def digest(output: Path, ordered: bool) -> str:
    """Hash a file, or a folder's part files in name order; a compressed file or a SequenceFile as text."""
    paths = sorted(output.glob("part-*")) if output.is_dir() else [output]
    data = (block for path in paths for block in as_text(path))
    total = hashlib.sha256()
    for block in data if ordered else sorted(b"".join(map(bytes, data)).splitlines(keepends=True)):
        total.update(block)
    return total.hexdigest()


def as_text(path: Path) -> Iterator[memoryview | bytes]:
    with path.open("rb") as file:
        packed = file.read(4).startswith((b"SEQ\x06", b"\x1f\x8b"))
    if not packed:
        yield from blocks(path)
        return
    # The link has an extension where a peer's file has none.
    link = path.with_name("link.gz" if path.name == "output" else f"link{path.suffix}")
    link.symlink_to(path)
    with subprocess.Popen([MRENGINE, "cat", link], stdout=subprocess.PIPE) as cat:
        assert cat.stdout is not None
        yield from iter(partial(cat.stdout.read, 1 << 20), b"")
    link.unlink()
    if cat.returncode:
        raise BenchmarkError(f"{path} cannot be read")


def blocks(path: Path) -> Iterator[memoryview]:
    """Yield a file's bytes through one reused buffer."""
    buffer = memoryview(bytearray(1 << 20))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            yield buffer[:size]


def summary(runs: Sequence[Measurement]) -> Measurement:
    largest = max(runs, key=lambda run: run.memory)
    return Measurement(statistics.median(run.seconds for run in runs), largest.memory, largest.processes)
