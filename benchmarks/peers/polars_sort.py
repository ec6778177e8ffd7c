"""Sort lines in Polars: polars_sort.py INPUT OUTPUT."""

import sys

import polars as pl

# scan_csv is a little quicker than scan_lines, and the streaming engine much quicker than the other.
(
    pl.scan_csv(
        sys.argv[1],
        has_header=False,
        separator="\x01",
        quote_char=None,
        schema={"line": pl.String},
        empty_string_is_null=False,
    )
    .sort("line")
    .sink_csv(sys.argv[2], include_header=False, quote_style="never", engine="streaming")
)
