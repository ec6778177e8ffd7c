"""Input and output formats, compression, and many small files."""

import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmarks import inputs
from benchmarks.cache import Input
from benchmarks.goals import AtMost, Faster
from benchmarks.inputs import formatted, generated
from benchmarks.program import HERE, Program, duckdb, job, mrengine, polars, pyspark, script
from benchmarks.row import Row

WORDCOUNT = mrengine("wordcount")
DUCKDB_WORDCOUNT = duckdb("duckdb_wordcount.py", "--only-spaces")
POLARS_WORDCOUNT = polars("polars_wordcount.py", "--only-spaces")
COUNTER = Program("counter", script("peers/counter_wordcount.py", "{cores}"))

ORDERS = Input("orders-200k.jsonl", formatted.json_orders(200_000), scaled=False)
PAIRS = Input("pairs-1m.tsv", formatted.key_value_lines(1_000_000), scaled=False)
SIZES = {  # the ending of the rows' names: JSON lines, key-value lines, prose
    "": (
        Input("orders.jsonl", generated.repeated(ORDERS, 12)),
        Input("pairs.tsv", generated.repeated(PAIRS, 8)),
        inputs.PROSE,
    ),
    "-100kb": (
        Input("orders-100kb.jsonl", generated.head(ORDERS, 100_000), scaled=False),
        Input("pairs-100kb.tsv", generated.head(PAIRS, 100_000), scaled=False),
        inputs.PROSE_100KB,
    ),
}


def compressed(source: Input, codec: str, extension: str) -> Input:
    return Input(source.name + extension, formatted.compressed(source, codec), source.scaled)


def rows_of_size(ending: str, orders: Input, pairs: Input, prose: Input) -> Iterator[Row]:
    twice = [Faster(2, "duckdb", "polars")]
    for name, source in {"json-in": orders, "json-out": pairs, "key-value": pairs}.items():
        peers = [duckdb("duckdb_formats.py", name), polars("polars_formats.py", name)]
        yield Row(f"formats-{name}{ending}", source, [job("formats.py", name), *peers], twice, peers[0])
    for codec, extension in {"gzip": ".gz", "zstd": ".zst"}.items():
        programs = [WORDCOUNT, DUCKDB_WORDCOUNT, POLARS_WORDCOUNT]
        yield Row(f"formats-{codec}{ending}", compressed(prose, codec, extension), programs, twice, DUCKDB_WORDCOUNT)
    spark = pyspark("pyspark_sequence_file.py")
    source = Input(f"{pairs.name}.snappy.seq", formatted.sequence_file(pairs, "snappy"), pairs.scaled)
    yield Row(
        f"formats-sequence{ending}", source, [job("formats.py", "sequence"), spark], [Faster(2, "pyspark")], spark
    )


def other_codec(codec: str, extension: str, source: Input) -> Row:
    """DuckDB does not read these, so the row shows what the codec adds to the plain file's time."""
    plain = replace(WORDCOUNT, name="plain", input=source)
    return Row(f"formats-{codec}", compressed(source, codec, extension), [WORDCOUNT, plain], [], THROUGH_CAT)


def in_parts(program: Program, pattern: str = "") -> Program:
    return replace(program, argv=tuple(word.replace("{input}", "{input}.parts" + pattern) for word in program.argv))


THROUGH_CAT = Program(
    "cat-and-counter",
    (
        *("sh", "-c", '"$0" -m engine cat "$1" > "$2" && "$0" "$3" "$2" "$4" {cores}', sys.executable),
        *("{input}", "{scratch}/plain.txt", str(HERE / "peers/counter_wordcount.py"), "{output}"),
    ),
)
OPEN_ALONE = Program("open-alone", (sys.executable, str(HERE / "floors/open_alone.py"), "{input}.parts"), answers=False)

ROWS = [
    *(row for ending, sources in SIZES.items() for row in rows_of_size(ending, *sources)),
    other_codec("bzip2", ".bz2", inputs.PROSE_ONCE),
    other_codec("xz", ".xz", inputs.PROSE_ONCE),
    other_codec("deflate", ".deflate", inputs.PROSE_ONCE),
    other_codec("snappy", ".snappy", inputs.PROSE_ONCE),
    other_codec("lz4", ".lz4", inputs.PROSE_ONCE),
    Row(
        "formats-small-files",
        formatted.also_in_parts(inputs.PROSE_ONCE, "small-files.txt", 20_000),
        [in_parts(WORDCOUNT), replace(WORDCOUNT, name="one-file"), OPEN_ALONE, in_parts(DUCKDB_WORDCOUNT, "/*")],
        [AtMost(1, "one-file", "one-file", "open-alone"), Faster(2, "duckdb")],
        reference=COUNTER,
    ),
]
