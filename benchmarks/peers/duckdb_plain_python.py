"""The jobs of jobs/plain_python.py in DuckDB: duckdb_plain_python.py INPUT OUTPUT JOB."""

import string
import sys

import duckdb

PUNCTUATION = string.punctuation.replace("'", "''")
LOG_COLUMNS = ", ".join(f"'c{number}': 'VARCHAR'" for number in range(10))
REQUEST = r'"GET (\S+) HTTP/1\.[01]" 200 (\d+)'
QUERIES = {
    # Counting first leaves far fewer words to clean.
    "clean-words": f"""
        WITH counted AS MATERIALIZED (
            SELECT word, count(*) AS times FROM (
                SELECT unnest(string_split(line, ' ')) AS word
                FROM read_csv($source, columns = {{'line': 'VARCHAR'}}, delim = '\x01', quote = '', escape = '',
                              header = false, auto_detect = false))
            GROUP BY word),
        cleaned AS MATERIALIZED (
            SELECT trim(lower(word), '{PUNCTUATION}') AS clean, sum(times) AS total FROM counted GROUP BY clean)
        SELECT clean, total FROM cleaned WHERE clean <> ''""",
    "delays": """
        SELECT year, month, day, sum(dep_delay), count(*) FROM read_csv($source, header = true, nullstr = 'NA')
        WHERE dep_delay IS NOT NULL GROUP BY ALL""",
    "page-bytes": f"""
        SELECT c6, sum(c9::BIGINT)
        FROM read_csv($source, columns = {{{LOG_COLUMNS}}}, delim = ' ', quote = '', escape = '', header = false,
                      auto_detect = false, strict_mode = false)
        WHERE c8 = '200' GROUP BY ALL""",
    "pattern": f"""
        SELECT found.page, sum(found.size::BIGINT) FROM (
            SELECT regexp_extract(line, '{REQUEST}', ['page', 'size']) AS found
            FROM read_csv($source, columns = {{'line': 'VARCHAR'}}, delim = '\x01', quote = '', escape = '',
                          header = false, auto_detect = false))
        WHERE found.page <> '' GROUP BY ALL""",
}

source, output, name = sys.argv[1:]
duckdb.execute(
    f"""COPY ({QUERIES[name]} ORDER BY ALL)
    TO $output (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')""",
    {"source": source, "output": output},
)
