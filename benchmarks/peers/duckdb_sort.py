"""Sort lines in DuckDB: duckdb_sort.py INPUT OUTPUT."""

import sys

import duckdb

# An empty line is read as NULL, and NULL is written as an empty line.
duckdb.execute(
    """COPY (
        FROM read_csv($source, columns = {'line': 'VARCHAR'}, delim = '\x01', quote = '', escape = '',
                      header = false, auto_detect = false)
        ORDER BY line NULLS FIRST
    ) TO $output (FORMAT csv, HEADER false, DELIMITER '\x01', QUOTE '', ESCAPE '')""",
    {"source": sys.argv[1], "output": sys.argv[2]},
)
