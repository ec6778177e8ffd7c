"""Each customer's orders by date, with a running total: a reduce-side join with a secondary sort.

The customers come from SQLite through a custom InputFormat, and the orders from CSV.

python examples/generate.py customers | sqlite3 shop.db
python examples/generate.py orders > orders.csv
python examples/join.py shop.db orders.csv statements/
"""

import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from engine import Context, Input, InputFormat, InputSplit, Job
from engine.formats import CsvInputFormat

CUSTOMER, ORDER = 0, 1  # a customer sorts before their orders


def query(path: str, sql: str, *parameters: int) -> Iterator[Any]:
    with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as database:
        yield from database.execute(sql, parameters)


class Customers(InputFormat[int, str]):
    """(id, name) for each row, split into ranges of rows."""

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterator[InputSplit]:
        rows = max(1, split_size // 100)
        for path in map(str, inputs):
            [(last,)] = query(path, "SELECT coalesce(max(rowid), 0) FROM customers")
            yield from (InputSplit(path, start, rows) for start in range(1, last + 1, rows))

    def reader(self, split: Any, context: Context) -> Iterator[tuple[int, str]]:
        sql = "SELECT id, name FROM customers WHERE rowid >= ? AND rowid < ?"
        return query(split.path, sql, split.start, split.start + split.length)


def customer(number: int, name: str) -> Iterator[tuple[int, tuple[int, str]]]:
    yield number, (CUSTOMER, name)


def order(offset: int, row: tuple[int | None, date, Decimal]) -> Iterator[tuple[int | None, tuple[int, date, Decimal]]]:
    yield row[0], (ORDER, row[1], row[2])


def statement(number: int | None, records: Iterator[Any], context: Context) -> Iterator[tuple[str, Any]]:
    name, total = None, Decimal()
    for kind, *fields in records:  # one at a time, so a customer's orders need not fit in memory
        if kind == CUSTOMER:
            [name] = fields
        elif name is None:
            context.increment("Join", "orders with no customer")
        else:
            total += fields[1]
            yield name, (*fields, total)


def inputs(database: str, orders: str) -> list[Input]:
    columns = {"customer": int, "date": date.fromisoformat, "amount": Decimal}
    table = CsvInputFormat(columns=columns, missing={"date": [], "amount": []})  # an order must have both
    return [Input(orders, table, order), Input(database, Customers(), customer)]


job = Job(None, statement, sort_values=True, parallel_reduce=True)

if __name__ == "__main__":
    job.run(inputs(sys.argv[1], sys.argv[2]), sys.argv[3])
