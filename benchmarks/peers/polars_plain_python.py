"""The jobs of jobs/plain_python.py in Polars: polars_plain_python.py INPUT OUTPUT JOB."""

import string
import sys

import polars as pl

source, output, name = sys.argv[1:]


def clean_words() -> pl.LazyFrame:
    lines = pl.scan_csv(source, has_header=False, separator="\x01", quote_char=None, schema={"text": pl.String})
    text = pl.col("text")
    # Counting first leaves far fewer words to clean.
    counted = lines.select(text.str.split(" ")).explode("text").group_by("text").len()
    cleaned = counted.with_columns(text.str.to_lowercase().str.strip_chars(string.punctuation))
    return cleaned.filter(text != "").group_by("text").agg(pl.col("len").sum()).sort("text")


def delays() -> pl.LazyFrame:
    flights, days = pl.scan_csv(source, null_values="NA", quote_char=None), ["year", "month", "day"]
    return flights.drop_nulls("dep_delay").group_by(days).agg(pl.col("dep_delay").sum(), pl.len()).sort(days)


def page_bytes() -> pl.LazyFrame:
    schema = {f"c{number}": pl.Int64 if number >= 8 else pl.String for number in range(10)}
    options = {"has_header": False, "separator": " ", "quote_char": None, "null_values": "-"}
    log = pl.scan_csv(source, schema=schema, truncate_ragged_lines=True, extra_columns="ignore", **options)
    return log.filter(pl.col("c8") == 200).group_by("c6").agg(pl.col("c9").sum()).sort("c6")


def pattern() -> pl.LazyFrame:
    lines = pl.scan_csv(source, has_header=False, separator="\x01", quote_char=None, schema={"text": pl.String})
    found = lines.select(pl.col("text").str.extract_groups(r'"GET (\S+) HTTP/1\.[01]" 200 (\d+)')).unnest("text")
    return found.drop_nulls("1").group_by("1").agg(pl.col("2").cast(pl.Int64).sum()).sort("1")


globals()[name.replace("-", "_")]().sink_csv(
    output, include_header=False, separator="\t", quote_style="never", engine="streaming"
)
