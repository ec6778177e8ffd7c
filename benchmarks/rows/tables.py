"""CSV and TSV: Python mappers over columns, batch mappers, and Fields."""

from typing import BinaryIO

import numpy as np

from benchmarks import inputs
from benchmarks.cache import Cache, Input
from benchmarks.goals import TWICE, Faster
from benchmarks.inputs import generated
from benchmarks.program import Program, duckdb, job, polars
from benchmarks.row import Row

CUSTOMERS, SALES, SALES_AT_ONCE = 1_000_000, 20_000_000, 500_000


def write_sales(out: BinaryIO, cache: Cache) -> None:
    """Sales to customers who are drawn evenly, so that their order is of no help."""
    random = np.random.default_rng(3)
    customers = max(1, round(CUSTOMERS * cache.scale))
    names = [f"c{number * 2_654_435_761 % 16**10:010x}" for number in range(customers)]
    total = round(SALES * cache.scale)
    out.write(b"sale,customer,store,cents\n")
    for start in range(0, total, SALES_AT_ONCE):
        rows = random.integers([customers, 500, 100_000], size=(min(SALES_AT_ONCE, total - start), 3)).tolist()
        lines = (f"{sale},{names[who]},{store},{cents}\n" for sale, (who, store, cents) in enumerate(rows, start))
        out.write("".join(lines).encode())


def with_tabs(source: Input) -> Input:
    def write(out: BinaryIO, cache: Cache) -> None:
        with cache.path(source).open("rb") as file:
            while block := file.read(generated.BLOCK):
                out.write(block.replace(b",", b"\t"))

    return Input(source.name.removesuffix(".csv") + ".tsv", write, source.scaled)


def peers(name: str) -> list[Program]:
    return [duckdb("duckdb_tables.py", name), polars("polars_tables.py", name)]


FLIGHTS_2GB = Input("flights-2gb.csv", generated.repeated(inputs.NYCFLIGHTS, 64, header=True))
LATE, DISTANCE, SPENT = peers("late"), peers("distance"), peers("spent")
FIELDS = job("tables.py", "distance-fields")

ROWS = [
    Row(
        "tables-columns",
        inputs.FLIGHTS,
        [
            job("tables.py", "late-columns").interpreted(),
            job("tables.py", "late-split").interpreted().named("line-split"),
        ],
        [Faster(3, "line-split")],
        reference=LATE[0],
    ),
    Row(
        "tables-batch",
        FLIGHTS_2GB,
        [job("batches.py", "late"), *LATE],
        [Faster(2, "duckdb"), Faster(1.5, "polars")],
        reference=LATE[0],
    ),
    Row(
        "tables-million-keys", Input("sales.csv", write_sales), [job("batches.py", "spent"), *SPENT], [TWICE], SPENT[0]
    ),
    Row(
        "tables-steps",  # of docs/faster.md; ours is the last, Fields
        inputs.FLIGHTS,
        [
            job("tables.py", "distance-split").interpreted().named("plain"),
            job("tables.py", "distance-columns").interpreted().named("columns"),
            job("batches.py", "distance").named("batch"),
            FIELDS,
            *DISTANCE,
        ],
        [TWICE],
        reference=DISTANCE[0],
    ),
    Row("tables-tsv", with_tabs(inputs.FLIGHTS), [FIELDS, *DISTANCE], [TWICE], DISTANCE[0]),
]
