"""Writers of inputs in other formats than plain text."""

import json
import random
import shutil
from pathlib import Path
from typing import BinaryIO

from benchmarks.cache import Cache, Input
from benchmarks.inputs.generated import BLOCK, Writer

_WORDS = ["parcel", "late", "gift", "refund", "door", "thanks", "café", "again", "fragile", "noon"]


def json_orders(count: int) -> Writer:
    """JSON lines of about 200 bytes, from 10,000 shops."""

    def write(out: BinaryIO, cache: Cache) -> None:
        rng = random.Random(3)
        for number in range(count):
            order = {
                "id": number,
                "time": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
                "shop": f"shop-{rng.randrange(10_000)}",
                "cents": rng.randrange(100_000),
                "weight": round(rng.random() * 20, 3),
                "tags": rng.sample(_WORDS, 2),
                "buyer": {"id": rng.getrandbits(40), "new": rng.random() < 0.2},
                "note": " ".join(rng.choices(_WORDS, k=6)),
            }
            out.write(json.dumps(order, separators=(",", ":"), ensure_ascii=False).encode() + b"\n")

    return write


def key_value_lines(count: int) -> Writer:
    """`key<TAB>text` lines, with 100,000 keys."""

    def write(out: BinaryIO, cache: Cache) -> None:
        rng = random.Random(4)
        for _ in range(count):
            out.write(f"user-{rng.randrange(100_000)}\t{' '.join(rng.choices(_WORDS, k=6))}\n".encode())

    return write


def compressed(source: Input, codec: str) -> Writer:
    """One member; gzip is made by zlib, as most files are."""

    def write(out: BinaryIO, cache: Cache) -> None:
        import gzip

        from engine.formats.compression import codec_named

        stream = gzip.open(out, "wb", 6) if codec == "gzip" else codec_named(codec).compressing(out)  # noqa: SIM115
        with cache.path(source).open("rb") as file, stream:
            while block := file.read(BLOCK):
                stream.write(block)

    return write


def sequence_file(source: Input, compression: str | None) -> Writer:
    """Key-value lines as Text and Text."""

    def write(out: BinaryIO, cache: Cache) -> None:
        from engine import Job
        from engine.formats import KeyValueTextInputFormat, SequenceFileOutputFormat

        output = SequenceFileOutputFormat(compression=compression)
        job = Job(input_format=KeyValueTextInputFormat(), output_format=output, map_only=True)
        with cache.temporary() as folder, job.run(cache.path(source), Path(folder, "out")).files[0].open("rb") as file:
            shutil.copyfileobj(file, out)

    return write


def also_in_parts(source: Input, name: str, count: int) -> Input:
    """The source again, and beside it the folder NAME.parts, in which its lines are dealt into `count` files."""

    def write(out: BinaryIO, cache: Cache) -> None:
        path = cache.path(source)
        lines = path.read_bytes().splitlines(keepends=True)
        out.writelines(lines)
        folder = path.with_name(f"{name}.parts")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        parts = max(2, round(count * cache.scale))
        for part in range(parts):
            (folder / f"{part:06}.txt").write_bytes(
                b"".join(lines[len(lines) * part // parts : len(lines) * (part + 1) // parts])
            )

    return Input(name, write)
