"""Writers of inputs in other formats than plain text."""

import shutil
from pathlib import Path
from typing import BinaryIO

from benchmarks.cache import Cache, Input
from benchmarks.inputs.generated import BLOCK


def compressed(source: Input, codec: str, extension: str) -> Input:
    """One member; gzip is made by zlib, as most files are."""

    def write(out: BinaryIO, cache: Cache) -> None:
        import gzip

        from engine.storage.compression import codec_named

        stream = gzip.open(out, "wb", 6) if codec == "gzip" else codec_named(codec).compressing(out)  # noqa: SIM115
        with cache.path(source).open("rb") as file, stream:
            shutil.copyfileobj(file, stream, BLOCK)

    return Input(source.name + extension, write, source.scaled)


def joined(name: str, source: Input, copies: int) -> Input:
    """Copies end to end, which for a compressed file are its members."""

    def write(out: BinaryIO, cache: Cache) -> None:
        out.writelines([cache.path(source).read_bytes()] * copies)

    return Input(name, write, source.scaled)


def sequence_file(source: Input) -> Input:
    """Key-value lines as Text and Text, in blocks compressed by Snappy."""

    def write(out: BinaryIO, cache: Cache) -> None:
        from engine import Job
        from engine.formats import KeyValueTextInputFormat, SequenceFileOutputFormat

        output = SequenceFileOutputFormat(compression="snappy")
        job = Job(input_format=KeyValueTextInputFormat(), output_format=output, map_only=True)
        with cache.temporary() as folder, job.run(cache.path(source), Path(folder, "out")).files[0].open("rb") as file:
            shutil.copyfileobj(file, out)

    return Input(f"{source.name}.seq", write, source.scaled)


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
