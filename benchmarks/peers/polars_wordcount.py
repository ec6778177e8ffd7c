"""Word count in Polars: polars_wordcount.py INPUT OUTPUT [--only-spaces [--lower]]."""

import sys

import polars as pl

# What str.split() splits at, besides the space. Replacing these is quicker than extract_all.
OTHER_SPACE = r"[[\s\x1c-\x1f]--[ ]]"

source, output, *options = sys.argv[1:]
text = pl.col("text")
spaced = (
    text.str.to_lowercase() if "--lower" in options else text if options else text.str.replace_all(OTHER_SPACE, " ")
)
(
    pl.scan_csv(source, has_header=False, separator="\x01", quote_char=None, schema={"text": pl.String})
    .select(spaced.str.split(" "))
    .explode("text")
    .filter(text != "")
    .group_by("text")
    .len()
    .sort("text")
    .sink_csv(output, include_header=False, separator="\t", quote_style="never", engine="streaming")
)
