"""Aggregates of a table in Polars: polars_tables.py INPUT OUTPUT JOB."""

import sys

import polars as pl

QUERIES = {
    "late": (["year", "month", "day"], [pl.len(), (pl.col("dep_delay") > 15).sum()]),
    "distance": (["dest"], [pl.col("distance").sum()]),
    "spent": (["customer"], [pl.col("cents").sum(), pl.len()]),
}

source, output, name = sys.argv[1:]
keys, aggregates = QUERIES[name]
separator, quote = ("\t", None) if source.endswith(".tsv") else (",", '"')
(
    pl.scan_csv(source, separator=separator, quote_char=quote, null_values="NA")
    .group_by(keys)
    .agg(aggregates)
    .sort(keys)
    .sink_csv(output, include_header=False, separator="\t", engine="streaming")
)
