"""Input and output formats, compression, and many small files."""

import sys
from dataclasses import replace

from benchmarks import inputs
from benchmarks.goals import TWICE, AtMost, Faster
from benchmarks.inputs import formatted, shapes
from benchmarks.inputs.sizes import COPIES, Sizes
from benchmarks.program import COPY, HERE, MRENGINE, OURS, Program, duckdb, hadoop, job, polars, shell
from benchmarks.row import Row, at_sizes
from benchmarks.rows.wordcount import COUNTER, DUCKDB_SPACES, NATIVE, POLARS_SPACES

SEQUENCES = shapes.PAIRS.each(formatted.sequence_file)
SMALL_FILES = formatted.also_in_parts(inputs.PROSE_ONCE, "small-files.txt", 20_000)
DECODER = Program("decoder", (sys.executable, str(HERE / "floors/decoder_alone.py"), "{input}"), answers=False)
OPEN_ALONE = Program("open-alone", (sys.executable, str(HERE / "floors/open_alone.py"), "{input}.parts"), answers=False)
THROUGH_CAT = shell(
    "cat-and-count",
    '"$4" cat "$1" > "$3/plain" && "${@:5}" "$3/plain" "$2" --only-spaces',
    MRENGINE,
    *DUCKDB_SPACES.argv[:2],
)


def beside_peers(name: str, sizes: Sizes) -> list[Row]:
    programs = [job("formats.py", name), duckdb("duckdb_formats.py", name), polars("polars_formats.py", name), COPY]
    return at_sizes(f"formats-{name}", sizes, programs, [TWICE], all_peers=name in ("json-in", "key-value"))


def packed(codec: str, extension: str) -> Sizes:
    small, medium = (formatted.compressed(source, codec, extension) for source in shapes.PROSE[:2])
    return Sizes(small, medium, formatted.joined(shapes.PROSE.large.name + extension, medium, COPIES))


def decoded(codec: str, extension: str, *peers: Program) -> list[Row]:
    """Word count of one compressed file. Its floor is the decoder, plus the count of the plain file."""
    floor = AtMost(1.25, "decoder", "plain")
    goals = [floor, Faster(2, "duckdb")] if codec == "gzip" else [floor]
    reference = peers[0] if peers else THROUGH_CAT
    rows = at_sizes(f"formats-{codec}", packed(codec, extension), [NATIVE], [], reference)
    return [
        replace(
            row,
            programs=[NATIVE, *peers, DECODER, replace(NATIVE.as_floor("plain"), input=plain)],
            goals=goals if plain != shapes.PROSE.small else [],
        )
        for row, plain in zip(rows, shapes.PROSE, strict=True)
    ]


def beside_hadoop(name: str, sizes: Sizes) -> list[Row]:
    return at_sizes(f"formats-{name}", sizes, [job("formats.py", name), hadoop(name), COPY], [Faster(2, "hadoop")])


def in_parts(program: Program, pattern: str = "") -> Program:
    return replace(program, argv=tuple(word.replace("{input}", "{input}.parts" + pattern) for word in program.argv))


ROWS = [
    *beside_peers("json-in", shapes.ORDERS),
    *beside_peers("json-out", shapes.PAIRS),
    *beside_peers("key-value", shapes.PAIRS),
    *beside_peers("wide-values", shapes.WIDE_PAIRS),
    *beside_peers("gzip-out", shapes.PAIRS),
    *decoded("gzip", ".gz", DUCKDB_SPACES),
    *decoded("zstd", ".zst", DUCKDB_SPACES),
    *decoded("snappy", ".snappy"),
    *decoded("lz4", ".lz4"),
    *decoded("deflate", ".deflate"),
    *decoded("bzip2", ".bz2"),
    *decoded("xz", ".xz"),
    *beside_hadoop("sequence-in", SEQUENCES),
    *beside_hadoop("sequence-out", shapes.PAIRS),
    *at_sizes("formats-n-lines", shapes.CRLF, [job("formats.py", "n-lines"), DUCKDB_SPACES, POLARS_SPACES], [TWICE]),
    *at_sizes(
        "command-cat",
        packed("gzip", ".gz"),
        [shell(OURS, '"$4" cat "$1" > "$2"', MRENGINE), shell("gzip", 'gzip -dc "$1" > "$2"'), DECODER],
        [Faster(2, "gzip")],
    ),
    Row(
        "formats-small-files",
        SMALL_FILES,
        [in_parts(NATIVE), NATIVE.named("one-file"), OPEN_ALONE, in_parts(DUCKDB_SPACES, "/*")],
        [AtMost(1, "one-file", "one-file", "open-alone"), Faster(2, "duckdb")],
        reference=COUNTER,
    ),
    Row(
        "formats-whole-files",
        SMALL_FILES,
        [in_parts(job("formats.py", "whole-files")), OPEN_ALONE, in_parts(DUCKDB_SPACES, "/*")],
        [Faster(2, "duckdb")],
        reference=COUNTER,
    ),
]
