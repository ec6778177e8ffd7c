"""Aggregates of a table in DuckDB: duckdb_tables.py INPUT OUTPUT JOB."""

import sys

import duckdb

QUERIES = {
    "late": "year, month, day, count(*), count(*) FILTER (dep_delay > 15)",
    "distance": "dest, sum(distance)",
    "spent": "customer, sum(cents), count(*)",
}

source, output, name = sys.argv[1:]
duckdb.execute(
    f"""COPY (
        SELECT {QUERIES[name]} FROM read_csv($source, delim = $separator, header = true, nullstr = 'NA')
        GROUP BY ALL ORDER BY ALL
    ) TO $output (FORMAT csv, HEADER false, DELIMITER '\t')""",
    {"source": source, "output": output, "separator": "\t" if source.endswith(".tsv") else ","},
)
