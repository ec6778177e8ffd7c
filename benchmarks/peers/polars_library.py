"""Jobs over text in Polars: polars_library.py INPUT OUTPUT NAME [PATTERN]."""

import sys

import polars as pl

source, output, name, *pattern = sys.argv[1:]
key = pl.col("key")


def lines() -> pl.LazyFrame:
    schema = {"key": pl.String}
    return pl.scan_csv(
        source, has_header=False, separator="\x01", quote_char=None, schema=schema, empty_string_is_null=False
    )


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
        case "count-lines":
            return lines().group_by("key").len().sort("key")
        case _:
            failed = lines().select(key.str.split(" ")).filter(key.list.get(4) >= "400")
            return failed.group_by(key.list.get(3).str.split("/").list.get(2)).len().sort("key")


query().sink_csv(output, include_header=False, separator="\t", quote_style="never", engine="streaming")
