"""The jobs of jobs/formats.py in DuckDB: duckdb_formats.py INPUT OUTPUT JOB."""

import sys

import duckdb

PAIRS = """read_csv($source, columns = {'key': 'VARCHAR', 'value': 'VARCHAR'}, delim = '\t', quote = '', escape = '',
                    header = false, auto_detect = false)"""
ORDERS = "read_ndjson($source, columns = {'shop': 'VARCHAR', 'cents': 'BIGINT'})"
TEXT = "FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE ''"
JOBS = {
    "json-in": (f"SELECT shop, sum(cents) FROM {ORDERS} GROUP BY shop ORDER BY shop", TEXT),
    "json-out": (f"SELECT * FROM {PAIRS}", "FORMAT json"),
    "key-value": (f"SELECT key, count(*) FROM {PAIRS} GROUP BY key ORDER BY key", TEXT),
    "wide-values": (f"SELECT * FROM {PAIRS} ORDER BY key", TEXT),
    "gzip-out": (f"SELECT * FROM {PAIRS}", f"{TEXT}, COMPRESSION gzip"),
}

source, output, name = sys.argv[1:]
query, options = JOBS[name]
duckdb.execute(f"COPY ({query}) TO $output ({options})", {"source": source, "output": output})
