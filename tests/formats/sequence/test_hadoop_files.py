"""Hadoop's own classes read what we write, and we read what they write."""

import importlib.util
import random
import subprocess
from pathlib import Path

import pytest

from engine import Job
from engine.formats import FileSplit, TextOutputFormat
from tests.formats.sequence.test_sequence_file import SAMPLES, made, read

CODECS = ["gzip", "bzip2", "deflate", "snappy", "lz4"]  # Hadoop's zstd needs its native library


@pytest.mark.peer
def test_files_pass_through_hadoop(tmp_path, write):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    ours.mkdir()
    theirs.mkdir()
    rng = random.Random(1)
    sequences = {}

    def add(name, pairs, *classes, **options):
        made(pairs, tmp_path / name, *classes, metadata={"é": "1"}, **options).rename(ours / f"{name}.seq")
        sequences[f"{name}.seq"] = pairs

    for name, samples in SAMPLES.items():
        for kind in ("none", "record", "block"):
            add(f"{name}-{kind}", [(sample, sample) for sample in samples], name, name, compression_type=kind)
    pairs = [(n, rng.randbytes(rng.choice([0, 500, 300_000 * (n < 5)])).hex()) for n in range(300)]
    add("long", pairs)
    for codec in CODECS:
        add(f"{codec}-empty", [], compression=codec)
        for kind in ("record", "block"):
            add(f"{codec}-{kind}", pairs, compression=codec, compression_type=kind, block_size=20_000)
            add(f"{codec}-{kind}-null", [(None, None)] * 3, compression=codec, compression_type=kind)

    lines = [rng.randbytes(50).hex() for _ in range(12_000)]
    kept = lines[3000:5000] + lines[9000:]  # the first piece, and one in the middle, are empty
    wanted = set(kept)
    source = write("\n".join(lines))
    parts = []
    for codec in CODECS:
        output = TextOutputFormat(compression=codec)
        job = Job(lambda _, line: [(line, None)] * (line in wanted), map_only=True, output_format=output)
        (part,) = job.run(source, tmp_path / codec, split_size=150_000, workers=0).files
        parts.append(part.rename(ours / part.name).name)

    jars = Path(importlib.util.find_spec("pyspark").origin).with_name("jars")
    program = Path(__file__).parents[2] / "hadoop" / "Copy.java"
    subprocess.run(["java", "-cp", f"{jars}/*", program, ours, theirs], check=True)

    for name, pairs in sequences.items():
        assert repr(read(theirs / name, 5000)) == repr(pairs), name
        text = "".join(f"{key}\t{value}\n" for key, value in read(ours / name, as_text=True))
        assert (theirs / f"{name}.txt").read_text("utf-8") == text, name
    for name in parts:
        assert (theirs / f"{name}.txt").read_text().splitlines() == kept, name
        with FileSplit(str(theirs / name), 0, 0).open() as stream:
            assert stream.read().decode().splitlines() == kept, name
