"""Jobs over text in DuckDB: duckdb_library.py INPUT OUTPUT NAME [PATTERN]."""

import sys

import duckdb

source, output, name, *pattern = sys.argv[1:]
LINES = """read_csv($source, columns = {'line': 'VARCHAR'}, delim = '\x01', quote = '', escape = '',
                    header = false, auto_detect = false)"""
WORDS = f"SELECT unnest(string_split(line, ' ')) AS key FROM {LINES}"
# Splitting the file as one value, from read_text, takes quadratic time.
PARAGRAPHS = f"""SELECT string_agg(line, ' ' ORDER BY number) AS text FROM (
    SELECT line, row_number() OVER () AS number,
           sum((coalesce(trim(line), '') = '')::INTEGER) OVER (ROWS UNBOUNDED PRECEDING) AS paragraph FROM {LINES})
    GROUP BY paragraph"""


def ranked(keys: str) -> str:
    return f"SELECT key, count(*) AS n FROM ({keys}) WHERE key <> '' GROUP BY key ORDER BY n DESC, key"


QUERIES = {
    "ngrams": ranked(
        f"""SELECT concat(unnest(w[:-3]), ' ', unnest(w[2:-2]), ' ', unnest(w[3:])) AS key FROM (
                SELECT list_filter(string_split(text, ' '), lambda word: word <> '') AS w FROM ({PARAGRAPHS}))
            WHERE len(w) >= 3"""
    ),
    "grep": ranked(
        f"SELECT unnest(regexp_extract_all(line, $pattern)) AS key FROM {LINES} WHERE regexp_matches(line, $pattern)"
    ),
    "top": ranked(WORDS) + " LIMIT 100",
    "sort-by-value": ranked(WORDS),
    "count-lines": f"SELECT line, count(*) FROM {LINES} GROUP BY line ORDER BY line",
    "failures": f"""SELECT split_part(f[4], '/', 3) AS key, count(*)
                    FROM (SELECT string_split(line, ' ') AS f FROM {LINES})
                    WHERE f[5] >= '400' GROUP BY key ORDER BY key""",
}

parameters = {"source": source, "output": output} | ({"pattern": pattern[0]} if pattern else {})
duckdb.execute(
    f"COPY ({QUERIES[name]}) TO $output (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')", parameters
)
