"""The jobs of jobs/formats.py in Polars: polars_formats.py INPUT OUTPUT JOB."""

import sys

import polars as pl

source, output, name = sys.argv[1:]
if name == "json-in":
    orders = pl.scan_ndjson(source, schema={"shop": pl.String, "cents": pl.Int64})
    result = orders.group_by("shop").agg(pl.sum("cents")).sort("shop")
else:
    schema = {"key": pl.String, "value": pl.String}
    result = pl.scan_csv(source, has_header=False, separator="\t", quote_char=None, schema=schema)
    if name == "key-value":
        result = result.group_by("key").len().sort("key")
    elif name == "wide-values":
        result = result.sort("key")
if name == "json-out":
    result.sink_ndjson(output, engine="streaming")
else:
    packing = {"compression": "gzip", "compression_level": 1, "check_extension": False} if name == "gzip-out" else {}
    result.sink_csv(output, include_header=False, separator="\t", quote_style="never", engine="streaming", **packing)
