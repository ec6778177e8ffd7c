"""The jobs of jobs/events.py in Polars: polars_events.py INPUT OUTPUT NAME [SHOPS]."""

import sys

import polars as pl

source, output, name, *shops = sys.argv[1:]
SCHEMA = {"id": int, "user": int, "price": float, "region": str, "shop": int, "amount": int, "note": str}
events = pl.scan_csv(source, schema=pl.Schema(SCHEMA))
amount, shop = pl.col("amount"), pl.col("shop")
large = events.filter(amount > 2000)


def grouped(keys: list[str], aggregate: pl.Expr, frame: pl.LazyFrame = events) -> pl.LazyFrame:
    return frame.group_by(keys).agg(aggregate).sort(keys)


QUERIES = {
    "int-keys": lambda: grouped(["user"], amount.sum()),
    "float-keys": lambda: grouped(["price"], amount.max()),
    "tuple-keys": lambda: grouped(["region", "shop"], amount.mean()),
    "distinct-keys": lambda: grouped(["id"], amount.sum()),
    "float-values": lambda: grouped(["shop"], pl.col("price").min()),
    "by-region": lambda: grouped(["region"], amount.sum()),
    "distinct": lambda: grouped(["shop"], pl.col("user").n_unique()),
    "map-only": lambda: events.select("region", "price", "amount"),
    "sort-values": lambda: events.select("shop", "id", "amount").sort("shop", "id", "amount"),
    "batch": lambda: grouped(["user"], (amount // 10).sum(), large),
    "chain": lambda: grouped(["key"], amount.sum(), large.with_columns(key=pl.format("{}/{}", "region", shop % 10))),
    "pickled": lambda: grouped(["shop"], (amount * (pl.col("user") % 2)).sum()),
    "secondary-sort": lambda: grouped(["shop"], (amount.sort_by("id", "amount") - 5000).cum_sum().max()),
    "join": lambda: (
        events.join(pl.scan_csv(*shops), "shop").sort("shop", "id", "amount").select("name", "id", "amount")
    ),
}

QUERIES[name]().sink_csv(output, include_header=False, separator="\t", engine="streaming")
