"""Word count in DuckDB: duckdb_wordcount.py INPUT OUTPUT [--only-spaces [--lower]]."""

import sys

import duckdb

# What str.split() splits at, besides the space.
OTHER_SPACE = r"[\t-\r\x1c-\x1f\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]"
# A regular expression is slow, so it sees only the rare lines that are not ASCII or have a form feed.
SPACED = f"""CASE WHEN strlen(line) <> length(line) OR contains(line, chr(12))
    THEN regexp_replace(line, '{OTHER_SPACE}', ' ', 'g') ELSE replace(line, chr(9), ' ') END"""

source, output, *options = sys.argv[1:]
text = "lower(line)" if "--lower" in options else "line" if options else SPACED
duckdb.execute(
    f"""COPY (
        SELECT word, count(*) FROM (
            SELECT unnest(string_split({text}, ' ')) AS word
            FROM read_csv($source, columns = {{'line': 'VARCHAR'}}, delim = '\x01', quote = '', escape = '',
                          header = false, auto_detect = false))
        WHERE word <> '' GROUP BY word ORDER BY word
    ) TO $output (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')""",
    {"source": source, "output": output},
)
