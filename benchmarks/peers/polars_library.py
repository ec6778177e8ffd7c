"""The jobs of rows/library.py in Polars: polars_library.py INPUT OUTPUT NAME [PATTERN]."""

import sys

import polars as pl

source, output, name, *pattern = sys.argv[1:]
key = pl.col("key")


def lines() -> pl.LazyFrame:
    schema = {"key": pl.String}
    return pl.scan_csv(
        source, has_header=False, separator="\x01", quote_char=None, schema=schema, empty_string_is_null=False
    )


def flights() -> pl.LazyFrame:
    return pl.scan_csv(source, infer_schema=False, schema_overrides={"distance": pl.Int64, "month": pl.Int64})


def words(frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.with_columns(key.str.split(" ")).explode("key").filter(key != "")


def ranked(frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.group_by("key").len().sort("len", "key", descending=[True, False])


def query() -> pl.LazyFrame:
    match name:
        case "ngrams":
            paragraph = pl.col("paragraph")
            numbered = lines().with_columns(paragraph=(key.str.strip_chars(" ") == "").cum_sum())
            grams = words(numbered).select(
                pl.concat_str(key, key.shift(-1), key.shift(-2), separator=" "), whole=paragraph == paragraph.shift(-2)
            )
            return ranked(grams.filter("whole"))
        case "grep":
            found = lines().filter(key.str.contains(pattern[0])).select(key.str.extract_all(pattern[0]))
            return ranked(found.explode("key"))
        case "top":
            return ranked(words(lines())).head(100)
        case "sort-by-value":
            return ranked(words(lines()))
        case "distinct":
            return flights().group_by("dest").agg(pl.col("tailnum").n_unique()).sort("dest")
        case "map-only":
            return flights().select("tailnum", "distance")
        case "chain":
            route = pl.concat_str("origin", "dest", separator="-").alias("route")
            return flights().filter(pl.col("distance") > 1000).group_by(route).len().sort("route")
        case _:
            owners = flights().filter(month=1).group_by("tailnum").agg(owner=pl.col("carrier").min())
            joined = flights().join(owners, on="tailnum").select("tailnum", "owner", "time_hour")
            return joined.sort("tailnum", "time_hour")


query().sink_csv(output, include_header=False, separator="\t", quote_style="never", engine="streaming")
